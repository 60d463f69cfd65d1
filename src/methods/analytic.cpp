#include "methods/analytic.hpp"

#include "core/fail.hpp"
#include "methods/feature_pass.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

// Patch features have a few strong directions and many weak, useful ones; a backbone's are even.
constexpr double kPatchShrinkage = 0.04;
constexpr double kPretrainedShrinkage = 0.7;
constexpr double kLeastShrinkage = 1e-3;

}  // namespace

void Analytic::declare(OptionTable& table) {
  features_.declare(table);
  table.add("head.shrinkage", shrinkage_, {0, 1e6},
            "Ridge on the covariance, times features over images. 0 chooses by backbone.");
  declare_veil(table, veiled_);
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
  const FeaturePass pass{.trunk = features_.network(task.engine),
                         .veiled = veiled_ && features_.uses_patches(),
                         .held_out = held_out_,
                         .solve = [this](const ClassStatistics& so_far) { return solve(so_far); },
                         .resumable = true};
  statistics_ = pass.run(statistics_, task);
  head_ = solve(statistics_);
}

Linear Analytic::solve(const ClassStatistics& statistics) const {
  // Classes weigh alike, so the small ones decide how well the covariance is known.
  const Tensor inverse_counts = statistics.counts.to(at::kDouble).reciprocal();
  const double per_image =
      inverse_counts.mean().item<double>() / static_cast<double>(inverse_counts.size(0));
  const double usual = features_.uses_patches() ? kPatchShrinkage : kPretrainedShrinkage;
  const double shrinkage = kLeastShrinkage + ((shrinkage_ > 0 ? shrinkage_ : usual) *
                                              static_cast<double>(features_.size()) * per_image);
  return calibrated(discriminant(statistics, {shrinkage, /*correct_small_classes=*/true}),
                    statistics.means);
}

Network Analytic::network(const Engine& engine) const {
  return features_.network(engine) + sequence(head_);
}

Tensor Analytic::unknown(const Tensor& features) const {
  return novelty(statistics_, features) > unknown_distance_;
}

std::optional<Memory> Analytic::memory(const Engine& engine) const {
  return Memory{features_.network(engine), statistics_};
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
