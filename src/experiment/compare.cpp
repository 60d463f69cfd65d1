#include "reverie/compare.hpp"

#include <chrono>

#include "core/fail.hpp"
#include "data/image_list.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

constexpr int64_t kFolds = 5;

/// Class after class, each evenly spaced over its files. A class of one image cannot be scored.
Dataset sample_of(const Dataset& images, int64_t per_class) {
  ImageList list = images.images();
  std::map<int, std::vector<ImageList::Item>> members;
  for (const ImageList::Item& item : list.labelled_items()) members[item.label].push_back(item);
  std::erase_if(members, [](const auto& each) { return each.second.size() < 2; });
  if (members.size() < 2) fail("comparing needs two classes of at least two images each");
  list.items.clear();
  for (const auto& [label, own] : members) {
    const int64_t count = std::min(per_class, std::ssize(own));
    for (int64_t i = 0; i < count; ++i) list.items.push_back(own[i * own.size() / count]);
  }
  return Dataset(std::move(list));
}

/// A fold is a run of each class's files, since neighbours are often shots of one thing.
std::vector<int64_t> folds_of(const std::vector<std::string>& labels) {
  std::map<std::string, int64_t> sizes;
  for (const std::string& label : labels) ++sizes[label];
  std::map<std::string, int64_t> seen;
  std::vector<int64_t> folds;
  folds.reserve(labels.size());
  for (const std::string& label : labels) folds.push_back(seen[label]++ * kFolds / sizes[label]);
  return folds;
}

void cross_validate(const Features& features, BackboneScore& score) {
  const std::vector<int64_t> folds = folds_of(features.labels);
  const Dataset all =
      Dataset::view_vectors({std::shared_ptr<void>(), features.values.data()},
                            std::ssize(features.labels), features.length, features.labels);
  std::map<std::string, ClassScore> totals;
  for (int64_t fold = 0; fold < kFolds; ++fold) {
    std::array<ImageList, 2> parts = {all.images(), all.images()};
    for (const bool held : {false, true}) {
      std::erase_if(parts[held].items, [&](const ImageList::Item& item) {
        return (folds[item.index] == fold) != held;
      });
    }
    if (parts[1].items.empty()) continue;
    Learner learner({.settings = {{"estimate.share", "0"},
                                  {"backbone.width", std::to_string(features.width)}}});
    learner.learn(Dataset(parts[0]));
    for (const ClassScore& each : learner.evaluate(Dataset(parts[1])).per_class) {
      totals[each.name].images += each.images;
      totals[each.name].correct += each.correct;
    }
  }
  const auto classes = static_cast<double>(totals.size());
  double variance = 0;
  for (const auto& [name, each] : totals) {
    score.balanced_accuracy += each.accuracy() / classes;
    // Laplace's rule, so that a few right answers do not look certain.
    const double share = (each.correct + 1.0) / (each.images + 2.0);
    variance += share * (1 - share) / each.images;
  }
  score.error = std::sqrt(variance) / classes;
}

}  // namespace

std::vector<BackboneScore> compare_backbones(const Dataset& images, const CompareOptions& options,
                                             const Runtime& runtime) {
  if (options.per_class < 2)
    fail<UsageError>("images per class must be 2 or more, not {}", options.per_class);
  const Dataset sample = sample_of(images, options.per_class);
  std::vector<std::string> names = options.backbones;
  if (names.empty())
    names = {"facebook/dinov2-small", "facebook/dinov2-base", "timm/resnet18.a1_in1k"};
  std::vector<BackboneScore> scores;
  for (const std::string& name : names) {
    // Timed from the first report to the last, which leaves out downloading and loading.
    using Clock = std::chrono::steady_clock;
    std::optional<std::pair<Clock::time_point, int64_t>> first;
    BackboneScore score{name};
    Runtime timed = runtime;
    timed.on_progress = [&, start = Clock::now()](Progress now) {
      if (now.phase == "encode") {
        const auto [since, done] = first.value_or(std::pair(start, int64_t{0}));
        score.milliseconds =
            std::chrono::duration<double, std::milli>(Clock::now() - since).count() /
            static_cast<double>(now.done - done);
        if (!first) first = {Clock::now(), now.done};
        now.phase = name;
      }
      if (runtime.on_progress) runtime.on_progress(now);
    };
    LearnerOptions own = options.learner;
    own.settings["backbone"] = name;
    const Features features = Learner(own, timed).encode(sample);
    score.features = features.length;
    score.images = std::ssize(features.labels);
    cross_validate(features, score);
    scores.push_back(score);
  }
  return scores;
}

}  // namespace reverie
