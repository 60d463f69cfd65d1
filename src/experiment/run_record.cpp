#include "experiment/run_record.hpp"

#include <algorithm>
#include <cmath>

#include "core/csv.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "metrics/forgetting.hpp"

namespace reverie {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WeightPoint, x, y, label)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskRecord, accuracies, train_accuracy, train_images, confusion,
                                   weights, seconds, processor_seconds, scoring_seconds, bytes)
// NOLINTEND(misc-use-internal-linkage)

namespace {

using Json = nlohmann::ordered_json;

AccuracyMatrix matrix_of(const RunRecord& run) {
  AccuracyMatrix matrix;
  for (const TaskRecord& task : run.tasks) matrix.push_back(task.accuracies);
  return matrix;
}

Json per_class(const TaskRecord& task) {
  Json accuracies = Json::object();
  for (const ClassScore& each : task.per_class()) accuracies[each.name] = each.accuracy();
  return accuracies;
}

Json metrics_of(const RunRecord& run) {
  const TaskRecord& last = run.tasks.back();
  double balanced = 0;
  for (const ClassScore& each : last.per_class())
    balanced += each.accuracy() / static_cast<double>(last.confusion.size());
  const AccuracyMatrix matrix = matrix_of(run);
  Json metrics = {{"accuracy", last.accuracy()},
                  {"balanced_accuracy", balanced},
                  {"average_accuracy", average_accuracy(matrix)}};
  if (matrix.size() > 1) {
    metrics["forgetting"] = forgetting(matrix);
    metrics["backward_transfer"] = backward_transfer(matrix);
    metrics["retention"] = retention(matrix);
  }
  if (matrix.size() == 2) {  // The columns of the EWGN paper's Table 1.
    metrics.update({{"a_train", run.tasks[0].train_accuracy},
                    {"a_test", matrix[0][0]},
                    {"b_test_before", matrix[0][1]},
                    {"b_train", last.train_accuracy},
                    {"b_test", matrix[1][1]},
                    {"a_test_after", matrix[1][0]}});
  }
  double seconds = 0;
  double processor_seconds = 0;
  for (const TaskRecord& task : run.tasks) {
    seconds += task.seconds;
    processor_seconds += task.processor_seconds;
  }
  metrics["seconds"] = seconds;
  metrics["processor_seconds"] = processor_seconds;
  metrics["bytes"] = last.bytes;
  return metrics;
}

Metric summarise(const std::string& name, const std::vector<Json>& seeds) {
  const auto count = static_cast<double>(seeds.size());
  Metric metric{name};
  for (const Json& seed : seeds) metric.mean += seed[name].get<double>() / count;
  double squares = 0;
  for (const Json& seed : seeds) squares += std::pow(seed[name].get<double>() - metric.mean, 2);
  if (count > 1) metric.spread = std::sqrt(squares / (count - 1));
  return metric;
}

std::vector<Summary> summarise(const std::vector<RunRecord>& runs) {
  std::vector<Summary> summaries;
  std::map<std::pair<std::string, std::string>, std::vector<Json>> groups;
  for (const RunRecord& run : runs) {
    std::vector<Json>& seeds = groups[{run.stream, run.variant}];
    if (seeds.empty()) summaries.push_back({run.stream, run.variant, 0, {}});
    seeds.push_back(metrics_of(run));
  }
  for (Summary& summary : summaries) {
    const std::vector<Json>& seeds = groups[{summary.stream, summary.variant}];
    summary.seeds = static_cast<int>(seeds.size());
    for (const auto& metric : seeds[0].items()) {
      summary.metrics.push_back(summarise(metric.key(), seeds));
    }
  }
  return summaries;
}

Json describe(const RunRecord& run) {
  Json tasks = Json::array();
  for (const TaskRecord& task : run.tasks) {
    tasks.push_back({{"train_accuracy", task.train_accuracy},
                     {"per_class", per_class(task)},
                     {"seconds", task.seconds},
                     {"bytes", task.bytes}});
  }
  return {
      {"stream", run.stream},       {"variant", run.variant},     {"seed", run.seed},
      {"method", run.model.method}, {"budget", run.model.budget}, {"settings", run.model.settings},
      {"metrics", metrics_of(run)}, {"matrix", matrix_of(run)},   {"tasks", tasks}};
}

}  // namespace

std::vector<ClassScore> TaskRecord::per_class() const {
  std::vector<ClassScore> scores;
  for (const auto& [truth, guesses] : confusion) {
    scores.push_back({truth, 0, guesses.contains(truth) ? guesses.at(truth) : 0});
    for (const auto& [guess, images] : guesses) scores.back().images += images;
  }
  std::ranges::sort(scores, natural_less, &ClassScore::name);
  return scores;
}

double TaskRecord::accuracy() const {
  ClassScore all;
  for (const ClassScore& each : per_class()) {
    all.images += each.images;
    all.correct += each.correct;
  }
  return all.accuracy();
}

std::vector<TaskRecord> load_tasks(const fs::path& path) {
  if (!fs::exists(path)) return {};
  try {
    return nlohmann::json::parse(read_file(path)).get<std::vector<TaskRecord>>();
  } catch (const nlohmann::json::exception&) {
    fail("'{}' is damaged; remove it to run it again", path.string());
  }
}

void save_tasks(const fs::path& path, const std::vector<TaskRecord>& tasks) {
  write_file(path, nlohmann::json(tasks).dump());
}

std::vector<Summary> write_results(const fs::path& folder, const std::vector<RunRecord>& runs) {
  Json results = {{"summary", Json::array()}, {"runs", Json::array()}};
  std::string matrix = csv_line({"stream", "variant", "seed", "after_task", "on_task", "accuracy"});
  std::string classes = csv_line({"stream", "variant", "seed", "after_task", "class", "accuracy"});
  for (const RunRecord& run : runs) {
    results["runs"].push_back(describe(run));
    for (std::size_t after = 1; after <= run.tasks.size(); ++after) {
      const auto line = [&](const Json& on, const Json& accuracy) {
        return csv_line({run.stream, run.variant, run.seed, after, on, accuracy});
      };
      const TaskRecord& task = run.tasks[after - 1];
      for (std::size_t on = 1; on <= run.tasks.size(); ++on) {
        matrix += line(on, task.accuracies[on - 1]);
      }
      const Json accuracies = per_class(task);
      for (const auto& each : accuracies.items()) classes += line(each.key(), each.value());
    }
  }

  const std::vector<Summary> summaries = summarise(runs);
  std::string summary_text = csv_line({"stream", "variant", "seeds", "metric", "mean", "spread"});
  for (const auto& [stream, variant, seeds, metrics] : summaries) {
    Json row = {{"stream", stream}, {"variant", variant}, {"seeds", seeds}};
    for (const auto& [name, mean, spread] : metrics) {
      row[name] = {{"mean", mean}, {"spread", spread ? Json(*spread) : Json()}};
      summary_text += csv_line({stream, variant, seeds, name, mean, row[name]["spread"]});
    }
    results["summary"].push_back(row);
  }
  write_file(folder / "results.json", results.dump(2) + "\n");
  write_file(folder / "summary.csv", summary_text);
  write_file(folder / "matrix.csv", matrix);
  write_file(folder / "classes.csv", classes);
  return summaries;
}

}  // namespace reverie
