#include <algorithm>
#include <fstream>

#include "experiment/run_report.hpp"
#include "report/charts.hpp"

namespace reverie {
namespace {

using Json = nlohmann::json;
using report::Series;

constexpr std::size_t kMostPoints = 100;
constexpr std::size_t kMostCurves = 20;
constexpr const char* kReplay = "replay.probabilities";

/// By phase, task and step. A step that a resumed run repeated counts once.
using Lines = std::map<std::string, std::map<int64_t, std::map<int64_t, Json>>>;

Lines read_lines(const fs::path& path) {
  Lines lines;
  std::ifstream file(path);
  for (std::string text; std::getline(file, text);) {
    const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    if (!line.is_object()) continue;  // Cut short by a kill.
    lines[line.at("phase")][line.at("task")][line.at("step")] = line;
  }
  return lines;
}

/// Means of neighbouring points.
Series smoothed(const Series& all) {
  const std::size_t window = 1 + ((all.x.size() - 1) / kMostPoints);
  Series fewer{all.name};
  for (std::size_t first = 0; first < all.x.size(); first += window) {
    const std::size_t end = std::min(first + window, all.x.size());
    fewer.x.push_back(all.x[end - 1]);
    fewer.y.push_back(0);
    for (std::size_t i = first; i < end; ++i)
      fewer.y.back() += all.y[i] / static_cast<double>(end - first);
  }
  return fewer;
}

void add_replay(report::Page& page, int64_t task, const std::map<int64_t, Json>& steps,
                const std::vector<std::string>& classes) {
  std::vector<Series> curves;
  for (const auto& [step, line] : steps) {
    auto shares = line.at(kReplay).get<std::vector<double>>();
    std::vector<std::string> names = classes;
    if (shares.size() > kMostCurves) {
      std::ranges::sort(shares);
      shares = {shares.back(), shares[shares.size() / 2], shares.front()};
      names = {"highest", "median", "lowest"};
    }
    for (std::size_t i = 0; i < shares.size(); ++i) {
      if (i == curves.size()) curves.push_back({names.at(i)});
      curves[i].x.push_back(static_cast<double>(step));
      curves[i].y.push_back(100 * shares[i]);
    }
  }
  std::ranges::transform(curves, curves.begin(), smoothed);
  page.figure(fmt::format("Replay probabilities in task {}", task),
              "Old classes with a higher loss are replayed more.",
              report::line_chart(curves, {"Step", "Share of replay, %"}));
}

}  // namespace

void add_training_curves(report::Page& page, const fs::path& metrics,
                         const std::vector<std::string>& classes) {
  for (const auto& [phase, tasks] : read_lines(metrics)) {
    if (phase == "trial") continue;  // Only there to choose a strength.
    std::vector<Series> curves;
    std::vector<double> losses;
    for (const auto& [task, steps] : tasks) {
      Series curve{fmt::format("task {}", task)};
      for (const auto& [step, line] : steps) {
        curve.x.push_back(static_cast<double>(step));
        curve.y.push_back(line.at("loss"));
      }
      curves.push_back(smoothed(curve));
      losses.insert(losses.end(), curves.back().y.begin(), curves.back().y.end());
    }
    const auto [lowest, highest] = std::ranges::minmax(losses);
    page.figure(fmt::format("Loss of the {}", phase), "Means over ten steps or more.",
                report::line_chart(
                    curves, {"Step", "Loss", /*logarithmic=*/lowest > 0 && highest > 30 * lowest}));
    const auto& [task, steps] = *tasks.rbegin();
    if (steps.begin()->second.contains(kReplay)) add_replay(page, task, steps, classes);
  }
}

}  // namespace reverie
