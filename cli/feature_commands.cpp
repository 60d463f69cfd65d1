#include <fmt/format.h>

#include "commands.hpp"
#include "core/fail.hpp"
#include "store/files.hpp"

namespace reverie::cli {

int encode(const Arguments& arguments, Console& console) {
  check_output(arguments.out, {".npz"});
  for (const std::string& source : arguments.data) {
    std::error_code ignored;
    if (fs::equivalent(source, arguments.out, ignored) ||
        fs::equivalent(source.substr(0, source.rfind(':')), arguments.out, ignored))
      fail<UsageError>("--out names an input, '{}'; choose another name", arguments.out);
  }
  const Learner learner =
      arguments.model.empty() ? Learner(arguments.options, arguments.runtime) : load(arguments);
  const Features features = learner.encode(open_data(arguments, arguments.data, "train"));
  features.save(arguments.out);
  if (!console.quiet)
    console.say(
        fmt::format("wrote {} vectors of {} values", features.inputs.size(), features.length));
  return 0;
}

int compare(const Arguments& arguments, Console& console) {
  CompareOptions options = arguments.comparison;
  options.learner = arguments.options;
  const Json scores = to_json(
      compare_backbones(open_data(arguments, arguments.data, "train"), options, arguments.runtime));
  console.clear();
  print_records(arguments.format, scores);
  return 0;
}

}  // namespace reverie::cli
