#include "experiment/run_report.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "learner/model.hpp"
#include "report/sections.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using report::Page;
using report::percent;
using Seeds = std::vector<const RunRecord*>;

constexpr std::size_t kMostUnfolded = 3;

std::vector<std::string> task_numbers(std::size_t count) {
  std::vector<std::string> numbers;
  while (numbers.size() < count) numbers.push_back(std::to_string(numbers.size() + 1));
  return numbers;
}

/// In the order learned, up to and including task `last`.
std::vector<std::string> classes_of(const RunRecord& run, std::size_t last) {
  std::vector<std::string> all;
  std::set<std::string> seen;
  for (std::size_t task = 0; task <= last; ++task) {
    const auto first = std::ssize(all);
    for (const auto& [name, images] : run.tasks[task].train_images) {
      if (seen.insert(name).second) all.push_back(name);
    }
    std::sort(all.begin() + first, all.end(), natural_less);
  }
  return all;
}

std::vector<std::string> summary_row(const Summary& summary) {
  const auto cell = [&](const char* name, double scale) -> std::string {
    const auto metric = std::ranges::find(summary.metrics, name, &Metric::name);
    if (metric == summary.metrics.end()) return "";
    return fmt::format("{:.1f}", scale * metric->mean) +
           (metric->spread && scale == 100 ? " ± " + percent(*metric->spread) : "");
  };
  return {summary.variant,         std::to_string(summary.seeds),
          cell("accuracy", 100),   cell("balanced_accuracy", 100),
          cell("forgetting", 100), cell("seconds", 1),
          cell("bytes", 1e-6)};
}

report::Series accuracy_curve(const Seeds& seeds) {
  report::Series curve{seeds[0]->variant};
  for (std::size_t task = 0; task < seeds[0]->tasks.size(); ++task) {
    std::vector<double> values;
    for (const RunRecord* run : seeds) values.push_back(100 * run->tasks[task].accuracy());
    curve.x.push_back(static_cast<double>(task + 1));
    curve.y.push_back(at::tensor(values).mean().item<double>());
    if (values.size() > 1) curve.spread.push_back(at::tensor(values).std().item<double>());
  }
  return curve;
}

void add_matrices(Page& page, const RunRecord& run, const std::vector<std::string>& classes) {
  const std::vector<std::string> numbers = task_numbers(run.tasks.size());
  std::map<std::string, int64_t> positions;
  for (const std::string& name : classes) positions.emplace(name, positions.size());
  std::vector<Tensor> by_task;
  const Tensor by_class = at::full({std::ssize(classes), std::ssize(run.tasks)}, std::nan(""));
  for (const TaskRecord& task : run.tasks) {
    for (const ClassScore& each : task.per_class()) {
      if (positions.contains(each.name))
        by_class[positions[each.name]][std::ssize(by_task)] = each.accuracy();
    }
    by_task.push_back(at::tensor(task.accuracies));
  }
  page.figure("Accuracy matrix", "Percent on each task, after each task.",
              report::heat_map(at::stack(by_task), numbers, numbers, {"On task", "After task"}));
  page.figure("Each class after each task", "Percent.",
              report::heat_map(by_class, classes, numbers, {"After task", "Class"}));
}

void add_confusion_after(Page& page, const RunRecord& run, std::size_t task) {
  std::vector<std::string> classes = classes_of(run, task);
  std::map<std::string, int64_t> positions;
  for (const std::string& name : classes) positions.emplace(name, positions.size());
  std::vector<ConfusionCell> cells;
  for (const auto& [truth, guesses] : run.tasks[task].confusion) {
    for (const auto& [guess, images] : guesses) {
      if (positions.contains(truth) && positions.contains(guess))
        cells.push_back({positions[truth], positions[guess], images});
    }
  }
  report::add_confusion(page, fmt::format("Confusion after task {}", task + 1), cells, classes);
}

/// The EWGN paper's Figures 4 and 5.
void add_weight_map(Page& page, const RunRecord& run, std::size_t task) {
  std::vector<report::Series> clouds;
  for (const std::string& name : classes_of(run, task)) {
    report::Series cloud{name};
    for (const auto& [x, y, label] : run.tasks[task].weights) {
      if (label != name) continue;
      cloud.x.push_back(x);
      cloud.y.push_back(y);
    }
    if (!cloud.x.empty()) clouds.push_back(cloud);
  }
  page.figure(fmt::format("Generated weights after task {}", task + 1),
              "A UMAP of the weights generated for test images, by true class.",
              report::scatter_chart(clouds));
}

void add_run(Page& page, const RunRecord& run, const Runtime& runtime) {
  const std::size_t last = run.tasks.size() - 1;
  const std::vector<std::string> classes = classes_of(run, last);
  add_matrices(page, run, classes);
  std::map<std::string, int64_t> images;
  for (const TaskRecord& task : run.tasks) {
    for (const auto& [name, count] : task.train_images) images[name] += count;
  }
  report::add_classes(page, run.tasks[last].per_class(), images);
  for (std::size_t task = 0; task <= last; ++task) {
    const bool mapped = !run.tasks[task].weights.empty();
    if (mapped) add_weight_map(page, run, task);
    if (mapped || task == last) add_confusion_after(page, run, task);
  }
  add_training_curves(page, run.file(".metrics.jsonl"), classes);
  if (!run.model.settings.contains("generator.width") || !fs::exists(run.file(".reverie"))) return;
  const Learner learner = Learner::load(run.file(".reverie"), runtime);
  const auto dream = [&](int64_t per_class) {
    return learner.trained().method->dream(per_class, Random(0), Engine(runtime));
  };
  if (dream(1).defined()) report::add_generated(page, classes, dream);
}

}  // namespace

void write_report(const fs::path& folder, const std::string& experiment,
                  const std::vector<RunRecord>& runs, const std::vector<Summary>& summaries,
                  const Runtime& runtime) {
  std::map<std::pair<std::string, std::string>, Seeds> groups;
  for (const RunRecord& run : runs) groups[{run.stream, run.variant}].push_back(&run);
  Page page("Reverie: " + fs::path(experiment).stem().string());
  page.paragraph(
      "Accuracies are in percent. ± and bands are sample standard deviations over seeds.");
  for (auto next = summaries.begin(); next != summaries.end();) {
    const std::string& stream = next->stream;
    std::vector<Summary> own(next, std::find_if(next, summaries.end(), [&](const Summary& each) {
                               return each.stream != stream;
                             }));
    next += std::ssize(own);
    std::ranges::stable_sort(own, std::greater(),
                             [](const Summary& each) { return each.metrics[0].mean; });

    std::vector<std::vector<std::string>> rows = {
        {"Variant", "Seeds", "Accuracy", "Balanced", "Forgetting", "Seconds", "Stored MB"}};
    std::vector<report::Series> curves;
    for (const Summary& summary : own) {
      rows.push_back(summary_row(summary));
      curves.push_back(accuracy_curve(groups[{stream, summary.variant}]));
    }
    page.heading(stream);
    page.table(rows);
    page.figure("Accuracy after each task", "Over the test images of all tasks so far.",
                report::line_chart(curves, {.x = "Task", .y = "Accuracy, %", .highest = 100}));
    for (const Summary& summary : own) {
      const RunRecord& run = *groups[{stream, summary.variant}][0];
      page.fold(fmt::format("{}, seed {}", run.variant, run.seed),
                own.size() <= kMostUnfolded || &summary == own.data(),
                [&] { add_run(page, run, runtime); });
    }
  }
  page.write(folder / "report.html");
}

}  // namespace reverie
