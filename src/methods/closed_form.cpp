#include "methods/closed_form.hpp"

#include "core/fail.hpp"
#include "methods/feature_pass.hpp"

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
// Directions found on a class's own images spread those far more than they do new ones.
constexpr double kOwnShare = 0.1;
constexpr double kCautionForDirections = 1.15;
constexpr double kImagesForTwiceTheCaution = 38;

/// The veil keeps little of a small class's spread, so distances come out too long. A noisy mean
/// has its own ridge.
double caution_for(const ClassStatistics& statistics, bool veiled) {
  const Tensor counts = statistics.counts.index({statistics.noise.eq(0)}).to(at::kDouble);
  const double hidden = veiled && counts.numel() > 1
                            ? (kImagesForTwiceTheCaution / counts).square().mean().item<double>()
                            : 0;
  return (1 + hidden) * (statistics.directions.defined() ? kCautionForDirections : 1);
}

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

void ClosedForm::start(int64_t features, int64_t directions) {
  statistics_ =
      ClassStatistics::empty(features, ClassStatistics::Spread::shared_scatter, directions);
  head_ = Discriminant::blank(statistics_);
}

void ClosedForm::grow(const TaskClasses& classes, Initializer& /*initializer*/) {
  statistics_.grow(classes.total);
  head_ = Discriminant::blank(statistics_);
}

void ClosedForm::add_images(const Task& task) {
  const FeaturePass pass{.trunk = features(task.engine),
                         .veiled = is_veiled(),
                         .held_out = held_out_,
                         .solve = [this](const ClassStatistics& so_far) { return solve(so_far); },
                         .resumable = true};
  statistics_ = pass.run(statistics_, task);
  head_ = solve(statistics_);
}

Discriminant ClosedForm::solve(const ClassStatistics& statistics) const {
  // Classes weigh alike, so the small ones decide how well the covariance is known.
  const Tensor inverse_counts = statistics.counts.to(at::kDouble).reciprocal();
  const double per_image =
      inverse_counts.mean().item<double>() / static_cast<double>(inverse_counts.size(0));
  const double usual = is_from_scratch() ? kScratchShrinkage : kPretrainedShrinkage;
  const double shrinkage =
      kLeastShrinkage + ((shrinkage_ > 0 ? shrinkage_ : usual) *
                         static_cast<double>(statistics.means.size(1)) * per_image);
  return discriminant(statistics, {.shrinkage = shrinkage,
                                   .small_class_share = is_from_scratch() ? kScratchCorrection : 1,
                                   .own_share = kOwnShare,
                                   .caution = caution_for(statistics, is_veiled())});
}

Network ClosedForm::network(const Engine& engine) const {
  return features(engine) + sequence(head_.layer());
}

Tensor ClosedForm::unknown(const Tensor& features) const {
  return novelty(statistics_, features.slice(1, 0, statistics_.means.size(1))) > unknown_distance_;
}

std::optional<Memory> ClosedForm::memory(const Engine& engine) const {
  return Memory{features(engine), statistics_};
}

Slots ClosedForm::slots() {
  return statistics_.slots("statistics") + head_.slots("head");
}

void ClosedForm::append(const ClosedForm& other) {
  if (!has_features_of(other)) {
    fail("its features differ: use one backbone, or start each model with --features-from");
  }
  statistics_.append(other.statistics_);
}

void ClosedForm::regroup(const ClassGroups& groups) {
  statistics_.regroup(groups);
  head_ = groups.empty() ? Discriminant::blank(statistics_) : solve(statistics_);
}

}  // namespace reverie
