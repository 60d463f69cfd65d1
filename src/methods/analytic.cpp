#include "methods/analytic.hpp"

#include "core/fail.hpp"
#include "data/sampler.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

// Patch features have a few strong directions and many weak, useful ones; a backbone's are even.
constexpr double kPatchShrinkage = 0.04;
constexpr double kPretrainedShrinkage = 0.7;
constexpr double kLeastShrinkage = 1e-3;
constexpr int64_t kMostHeldOutPerClass = 200;

/// The positions of the task's images to learn first, and of those to hold out: a share of each new
/// class.
std::pair<Tensor, Tensor> split_off(const Task& task, double share) {
  const std::vector<Tensor> members = members_by_class(task.data.labels());
  const Tensor held = at::zeros({task.data.size()}, at::kBool);
  for (int64_t label = task.classes.old; label < task.classes.total; ++label) {
    const int64_t size = members[label].size(0);
    const int64_t count =
        std::min(kMostHeldOutPerClass, static_cast<int64_t>(share * static_cast<double>(size)));
    const Tensor chosen =
        task.random.fork("held out").fork(label).permutation(size).slice(0, 0, count);
    held.index_fill_(0, members[label].index_select(0, chosen), true);
  }
  return {held.logical_not().nonzero().flatten(), held.nonzero().flatten()};
}

}  // namespace

void Analytic::declare(OptionTable& table) {
  features_.declare(table);
  table.add("head.shrinkage", shrinkage_, {0, 1e6},
            "Ridge on the covariance, times features over images. 0 chooses by backbone.");
  table.add("estimate.share", held_out_, {0, 0.5},
            "Of each new class: held out to estimate its accuracy, then learned. 0 is off.");
  table.add("unknown.distance", unknown_distance_, {0, 1e6},
            "An image is unknown beyond this multiple of every class's usual squared distance.");
}

void Analytic::settle(ImageShape native, const Engine& engine) {
  features_.settle(native, engine);
}

ImageShape Analytic::input_shape(ImageShape native) const {
  return features_.input_shape(native);
}

void Analytic::build(ImageShape input, Initializer& /*initializer*/) {
  features_.build(input);
  statistics_ = ClassStatistics::empty(features_.size(), ClassStatistics::Spread::shared_scatter);
  head_ = {{at::zeros({0, features_.size()}), at::zeros({0})}};
}

void Analytic::grow(const TaskClasses& classes, Initializer& /*initializer*/) {
  statistics_.grow(classes.total);
  pad_rows(head_.weight, classes.total);
  pad_rows(head_.bias, classes.total);
}

void Analytic::learn(const Task& task) {
  features_.prepare(task);
  const auto [first, held] = split_off(task, held_out_);
  StatisticsUpdate update(statistics_, task.data.class_counts());
  task.data.for_each_batch("features", first, [&](const Batch& batch) {
    update.add(features_(batch.images, task.engine), batch.labels);
  });
  if (held.numel() > 0) {
    const Linear trial = solve(update.result());
    task.data.for_each_batch("held-out images", held, [&](const Batch& batch) {
      const Tensor features = features_(batch.images, task.engine);
      task.on_held_out(batch.labels, forward(trial, features).argmax(1));
      update.add(features, batch.labels);
    });
  }
  statistics_ = update.result();
  head_ = solve(statistics_);
}

Linear Analytic::solve(const ClassStatistics& statistics) const {
  // Classes weigh alike, so the small ones decide how well the covariance is known.
  const Tensor inverse_counts = statistics.counts.to(at::kDouble).reciprocal();
  const double per_image =
      inverse_counts.mean().item<double>() / static_cast<double>(inverse_counts.size(0));
  const double usual = features_.is_pretrained() ? kPretrainedShrinkage : kPatchShrinkage;
  const double shrinkage = kLeastShrinkage + ((shrinkage_ > 0 ? shrinkage_ : usual) *
                                              static_cast<double>(features_.size()) * per_image);
  return calibrated(discriminant(statistics, {shrinkage, /*correct_small_classes=*/true}),
                    statistics.means);
}

Tensor Analytic::logits(const Tensor& images, const Engine& engine) const {
  return forward(head_, features_(images, engine));
}

Answer Analytic::answer(const Tensor& images, const Engine& engine) const {
  const Tensor features = features_(images, engine);
  return {forward(head_, features), novelty(statistics_, features) > unknown_distance_};
}

Slots Analytic::slots() {
  return features_.slots() + statistics_.slots("statistics") + reverie::slots(head_, "head");
}

void Analytic::append(const Analytic& other) {
  if (!features_.same_as(other.features_)) {
    fail("its features differ: use one backbone, or start each model with --features-from");
  }
  statistics_.append(other.statistics_);
}

void Analytic::regroup(const ClassGroups& groups) {
  statistics_.regroup(groups);
  head_ = groups.empty() ? Linear{{head_.weight.slice(0, 0, 0), head_.bias.slice(0, 0, 0)}}
                         : solve(statistics_);
}

std::unique_ptr<Method> make_analytic(Budget /*budget*/) {
  return std::make_unique<Analytic>();
}

}  // namespace reverie
