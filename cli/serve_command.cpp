#include <fmt/format.h>

#include <mutex>

#include "commands.hpp"
#include "store/files.hpp"

namespace reverie::cli {

int serve(const Arguments& arguments, Console& console) {
  ServerOptions options = arguments.server;
  options.learner = arguments.options;
  options.token = environment("REVERIE_TOKEN");  // Not a flag, which every user could read.
  std::mutex printing;
  Runtime runtime = arguments.runtime;
  runtime.on_warning = [&](const std::string& text) {
    const std::scoped_lock lock(printing);
    console.say("warning: " + text);
  };
  runtime.on_progress = [&](const Progress& progress) {
    if (progress.phase == "predict") return;
    const std::scoped_lock lock(printing);
    arguments.runtime.on_progress(progress);
  };

  const Server server(arguments.model, options, runtime);
  const std::string page = fmt::format("{}/#token={}", server.url(), server.token());
  console.clear();
  if (arguments.format == Format::json) {
    print_json({{"url", server.url()}, {"token", server.token()}, {"page", page}});
  } else {
    print_text(fmt::format(
        "Teach it at {}\nPrograms send that token as a bearer token. Ctrl-C stops it.\n", page));
  }
  std::fflush(stdout);
  wait_for_stop_signal();
  return 0;
}

}  // namespace reverie::cli
