#include "learner/estimates.hpp"

#include <algorithm>
#include <cmath>

namespace reverie {
namespace {

// Replay is worth about as much as this many held-out images, or half the class if that is less.
constexpr int64_t kMostReplayEvidence = 16;
constexpr double kNormalQuantile = 1.96;
constexpr double kLeastLoss = 0.05;

struct Evidence {
  int64_t scenes = 0;
  int64_t held_out = 0;
  int64_t correct = 0;
  int64_t compared = 0;  ///< Held-out images whose head was also judged by replay.
  double surplus = 0;    ///< How many more of those were right than replay expected.
};

/// Wilson's score interval, at 95%.
Estimate with_interval(double accuracy, int64_t images) {
  const double pull = kNormalQuantile * kNormalQuantile / static_cast<double>(images);
  const double centre = (accuracy + (pull / 2)) / (1 + pull);
  const double radius =
      std::sqrt((pull * accuracy * (1 - accuracy)) + (pull * pull / 4)) / (1 + pull);
  return {accuracy, std::max(0.0, centre - radius), std::min(1.0, centre + radius), images};
}

/// `replayed` is -1 if the class was not drawn from.
std::optional<Estimate> estimate_from(const Evidence& evidence, double replayed) {
  if (replayed < 0) {
    if (evidence.held_out == 0) return std::nullopt;
    return with_interval(
        static_cast<double>(evidence.correct) / static_cast<double>(evidence.held_out),
        std::min(evidence.held_out, evidence.scenes));
  }
  const int64_t images = evidence.compared + std::min(evidence.scenes / 2, kMostReplayEvidence);
  if (images == 0) return std::nullopt;
  return with_interval(
      std::clamp(replayed + (evidence.surplus / static_cast<double>(images)), 0.0, 1.0),
      std::min(images, evidence.scenes));
}

}  // namespace

std::map<std::string, Estimate> estimates_of(const Model& model) {
  const StatisticalMethod* method = model.statistical();
  if (method == nullptr) return {};
  std::map<std::string, Evidence> evidence;
  for (const TaskInfo& task : model.record.tasks) {
    for (const LearnedClass& each : task.classes) {
      Evidence& own = evidence[each.name];
      own.scenes += each.distinct_images;
      own.held_out += each.held_out;
      own.correct += each.correct;
      if (each.expected_per_mille < 0) continue;
      own.compared += each.held_out;
      own.surplus += static_cast<double>(each.correct) -
                     (static_cast<double>(each.held_out * each.expected_per_mille) / 1000);
    }
  }
  const std::vector<std::string>& names = model.record.classes;
  const auto recalls = method->head().recalls.accessor<float, 1>();
  const auto rivals = method->head().rivals.accessor<int64_t, 1>();
  std::map<std::string, Estimate> estimates;
  for (int64_t label = 0; label < recalls.size(0); ++label) {
    std::optional<Estimate> estimate = estimate_from(evidence[names[label]], recalls[label]);
    if (!estimate) continue;
    if (rivals[label] >= 0) estimate->confused_with = names[rivals[label]];
    estimates[names[label]] = *estimate;
  }
  return estimates;
}

void add_estimates(TaskInfo& task, const std::map<std::string, Estimate>& estimates) {
  for (LearnedClass& each : task.classes) {
    if (const auto found = estimates.find(each.name); found != estimates.end())
      each.estimate = found->second;
  }
}

std::vector<Loss> losses_between(const Model& before, const Model& after) {
  const std::map<std::string, Estimate> now = estimates_of(after);
  std::vector<Loss> losses;
  for (const auto& [name, then] : estimates_of(before)) {
    const auto found = now.find(name);
    if (found == now.end() || then.accuracy - found->second.accuracy < kLeastLoss) continue;
    losses.push_back({name, then.accuracy, found->second.accuracy, found->second.confused_with});
  }
  std::ranges::stable_sort(losses, {}, [](const Loss& each) { return each.after - each.before; });
  return losses;
}

}  // namespace reverie
