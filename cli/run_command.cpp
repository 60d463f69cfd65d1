#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "reverie/experiment.hpp"

namespace reverie::cli {
namespace {

/// Accuracies in percent, with their spread.
std::string shown(const Metric& metric) {
  if (metric.name == "seconds") return duration_text(metric.mean);
  if (metric.name == "bytes") return fmt::format("{:.1f} MB", metric.mean / 1e6);
  const std::string spread = metric.spread ? fmt::format(" ± {:.2f}", 100 * *metric.spread) : "";
  return fmt::format("{:.2f}{}", 100 * metric.mean, spread);
}

std::vector<std::string> columns_for_people(const std::vector<Summary>& summaries) {
  const bool two_tasks = std::ranges::all_of(summaries, [](const Summary& summary) {
    return std::ranges::contains(summary.metrics, "a_test", &Metric::name);
  });
  if (!two_tasks) return {"accuracy", "balanced_accuracy", "forgetting", "seconds", "bytes"};
  return {"a_train",      "a_test",    "b_test_before", "b_train", "b_test",
          "a_test_after", "retention", "seconds",       "bytes"};
}

}  // namespace

int run(const Arguments& arguments, Console& console) {
  ExperimentOptions options{arguments.seeds, arguments.options.budget, arguments.only};
  options.on_task = [&](const std::string& task, std::optional<double> seconds_left) {
    if (console.quiet) return;
    console.say(task +
                (seconds_left ? fmt::format("; about {} left", duration_text(*seconds_left)) : ""));
  };
  const std::vector<Summary> summaries =
      run_experiment(arguments.experiment, arguments.out, options, arguments.runtime);
  if (summaries.empty()) return 0;
  if (!console.quiet)
    console.say(
        fmt::format("report: {}", (std::filesystem::path(arguments.out) / "report.html").string()));
  if (arguments.format != Format::table) {
    print_records(arguments.format, to_json(summaries));
    return 0;
  }

  const std::vector<std::string> columns = columns_for_people(summaries);
  Json rows = Json::array();
  for (const auto& [stream, variant, seeds, metrics] : summaries) {
    rows.push_back({{"stream", stream}, {"variant", variant}, {"seeds", seeds}});
    for (const std::string& column : columns) {
      const auto metric = std::ranges::find(metrics, column, &Metric::name);
      rows.back()[column] = metric == metrics.end() ? "" : shown(*metric);
    }
  }
  print_records(arguments.format, rows);
  return 0;
}

}  // namespace reverie::cli
