#include "methods/closed_form.hpp"

#include "core/fail.hpp"
#include "methods/feature_pass.hpp"
#include "train/discriminant.hpp"

namespace reverie {
namespace {

// Features made from scratch have a few strong directions and many weak, useful ones; a backbone's
// are even.
constexpr double kScratchShrinkage = 0.04;
constexpr double kPretrainedShrinkage = 0.7;
constexpr double kLeastShrinkage = 1e-3;
// Among thousands of features a small class's scores are so noisy that, unbiased, it wins too
// often.
constexpr double kScratchCorrection = 0.5;

}  // namespace

void ClosedForm::declare(OptionTable& table) {
  table.add("head.shrinkage", shrinkage_, {0, 1e6},
            "Ridge on the covariance, times features over images. 0 chooses by backbone.");
  table.add("privacy.veil", veiled_,
            "Keep images from being rebuilt out of statistics of features made from scratch.");
  table.add("estimate.share", held_out_, {0, 0.5},
            "Of each new class: held out to estimate its accuracy, then learned. 0 is off.");
  table.add("unknown.distance", unknown_distance_, {0, 1e6},
            "An image is unknown beyond this multiple of every class's usual squared distance.");
}

void ClosedForm::start(int64_t features) {
  statistics_ = ClassStatistics::empty(features, ClassStatistics::Spread::shared_scatter);
  head_ = {{at::zeros({0, features}), at::zeros({0})}};
}

void ClosedForm::grow(const TaskClasses& classes, Initializer& /*initializer*/) {
  statistics_.grow(classes.total);
  pad_rows(head_.weight, classes.total);
  pad_rows(head_.bias, classes.total);
}

void ClosedForm::add_images(const Task& task) {
  const FeaturePass pass{.trunk = features(task.engine),
                         .veiled = veiled_ && is_from_scratch(),
                         .held_out = held_out_,
                         .solve = [this](const ClassStatistics& so_far) { return solve(so_far); },
                         .resumable = true};
  statistics_ = pass.run(statistics_, task);
  head_ = solve(statistics_);
}

Linear ClosedForm::solve(const ClassStatistics& statistics) const {
  // Classes weigh alike, so the small ones decide how well the covariance is known.
  const Tensor inverse_counts = statistics.counts.to(at::kDouble).reciprocal();
  const double per_image =
      inverse_counts.mean().item<double>() / static_cast<double>(inverse_counts.size(0));
  const double usual = is_from_scratch() ? kScratchShrinkage : kPretrainedShrinkage;
  const double shrinkage =
      kLeastShrinkage + ((shrinkage_ > 0 ? shrinkage_ : usual) *
                         static_cast<double>(statistics.means.size(1)) * per_image);
  return calibrated(
      discriminant(statistics, {shrinkage, is_from_scratch() ? kScratchCorrection : 1}),
      statistics.means);
}

Network ClosedForm::network(const Engine& engine) const {
  return features(engine) + sequence(head_);
}

Tensor ClosedForm::unknown(const Tensor& features) const {
  return novelty(statistics_, features.slice(1, 0, statistics_.means.size(1))) > unknown_distance_;
}

std::optional<Memory> ClosedForm::memory(const Engine& engine) const {
  return Memory{features(engine), statistics_};
}

Slots ClosedForm::slots() {
  return statistics_.slots("statistics") + reverie::slots(head_, "head");
}

void ClosedForm::append(const ClosedForm& other) {
  if (!has_features_of(other)) {
    fail("its features differ: use one backbone, or start each model with --features-from");
  }
  statistics_.append(other.statistics_);
}

void ClosedForm::regroup(const ClassGroups& groups) {
  statistics_.regroup(groups);
  head_ = groups.empty() ? Linear{{head_.weight.slice(0, 0, 0), head_.bias.slice(0, 0, 0)}}
                         : solve(statistics_);
}

}  // namespace reverie
