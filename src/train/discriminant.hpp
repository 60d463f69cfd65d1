#pragma once

#include "train/class_statistics.hpp"

// Classifiers and densities that are solved from class statistics alone.

namespace reverie {

struct DiscriminantOptions {
  double shrinkage = 0;
  /// A mean of few images lies further from new images than the true mean does, which would count
  /// against small classes. They get this share of the expected difference back.
  double small_class_share = 0;
};

/// The linear discriminant with equal priors.
Linear discriminant(const ClassStatistics& statistics, const DiscriminantOptions& options);

/// The discriminant with a temperature. Real classes have far heavier tails than Gaussians, and the
/// overconfidence grows with the distance between the closest classes, and with the number of
/// classes, so those set it.
Linear calibrated(const Linear& head, const Tensor& means);

/// Each image's squared distance from the nearest class, as a multiple of what is usual for that
/// class: about 1 for an image like those learned.
Tensor novelty(const ClassStatistics& statistics, const Tensor& features);

/// One Gaussian for each class. The fewer the images, the more their shared covariance is widened,
/// beyond `shrinkage`.
GaussianMixture density_of(const ClassStatistics& statistics, double shrinkage);

}  // namespace reverie
