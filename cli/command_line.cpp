#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <thread>

#include "core/fail.hpp"
#include "core/process.hpp"
#include "parser.hpp"
#include "reverie/cluster.hpp"
#include "reverie/command.hpp"

namespace reverie::cli {
namespace {

constexpr std::array<Command, 5> kChangingCommands = {learn, tune, forget, undo, merge};
constexpr int kFailed = 1;
constexpr int kWrongCall = 2;

std::atomic<int> stop_signal = 0;

/// The first Ctrl-C unwinds the stack, which removes locks and drafts. A second one kills.
void stop_gently_on_signals() {
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int received) {
      stop_signal = received;
      std::signal(received, SIG_DFL);
    });
  }
}

int execute(int count, char** words) {
  Console console;
  Arguments arguments;
  arguments.runtime.on_warning = [&](const std::string& text) { console.say("warning: " + text); };
  arguments.runtime.on_progress = [&](const Progress& progress) {
    if (stop_signal != 0) fail("interrupted");
    console.progress(progress);
  };
  try {
    const Command command = parse(count, words, arguments, console);
    if (command == learn || command == run) arguments.runtime.cluster = join_mpi_job();
    if (command == learn && arguments.runtime.cluster && arguments.runtime.cluster->rank() > 0) {
      console.quiet = true;
      arguments.runtime.on_warning = nullptr;
    }
    stop_gently_on_signals();
    // Once a model has changed, the status must say so, whatever becomes of the printout.
    const bool changes = std::ranges::contains(kChangingCommands, command) ||
                         (command == classes && changes_classes(arguments));
    if (changes) std::signal(SIGPIPE, SIG_IGN);
    const int status = command == nullptr ? 0 : command(arguments, console);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      if (!changes) fail("cannot write the results");
      console.say("warning: the model is saved, but the results cannot be written");
    }
    return status;
  } catch (const std::exception& error) {
    // LibTorch appends a backtrace to its messages.
    const std::string message = error.what();
    const bool ours = dynamic_cast<const Error*>(&error) != nullptr;
    console.say("error: " + (ours ? message : message.substr(0, message.find('\n'))));
    if (stop_signal != 0) std::raise(stop_signal);  // So that a calling script stops too.
    const int status = dynamic_cast<const UsageError*>(&error) != nullptr ? kWrongCall : kFailed;
    if (arguments.runtime.cluster) arguments.runtime.cluster->abort(status);
    return status;
  }
}

}  // namespace

void wait_for_stop_signal() {
  while (stop_signal == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

}  // namespace reverie::cli

int reverie::run_command_line(int count, char** words) {
  tune_process();
  return cli::execute(count, words);
}
