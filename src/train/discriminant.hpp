#pragma once

#include "train/class_statistics.hpp"

// Classifiers and densities that are solved from class statistics alone.

namespace reverie {

struct DiscriminantOptions {
  double shrinkage = 0;
  /// A mean of few images lies further from new images than the true mean does, which would count
  /// against small classes. They get this share of the expected difference back.
  double small_class_share = 0;
  /// How much of a class's variance along its own directions is added to the shared covariance.
  double own_share = 0;
  /// Multiplies the temperature that divides the logits; 0 leaves them as they are. Real classes
  /// have far heavier tails than Gaussians, and the overconfidence grows with the distance between
  /// the closest classes, and with the number of classes, so those set the temperature.
  double caution = 0;
};

/// A Gaussian classifier with equal priors. Each class has the shared covariance, widened along its
/// own directions if the statistics keep any. If not, it is linear.
struct Discriminant {
  Linear linear;
  Linear projections = {};  ///< As in Quadratic, but the weights are fp16.

  /// All zeros, in the shape that these statistics give.
  static Discriminant blank(const ClassStatistics& statistics);

  Quadratic layer() const;
  Slots slots(const std::string& name);
};

/// Its logits are log-likelihoods, but for a term that all classes share.
Discriminant discriminant(const ClassStatistics& statistics, const DiscriminantOptions& options);

/// Each image's squared distance from the nearest class, as a multiple of what is usual for that
/// class: about 1 for an image like those learned.
Tensor novelty(const ClassStatistics& statistics, const Tensor& features);

/// One Gaussian for each class. The fewer the images, the more their shared covariance is widened,
/// beyond `shrinkage`.
GaussianMixture density_of(const ClassStatistics& statistics, double shrinkage);

}  // namespace reverie
