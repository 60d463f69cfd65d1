#pragma once

#include "train/class_statistics.hpp"

// Classifiers and densities that are solved from class statistics alone.

namespace reverie {

struct DiscriminantOptions {
  double shrinkage = 0;
  /// A mean of few images lies further from new images than the true mean does, which would count
  /// against small classes. This gives them the expected difference back.
  bool correct_small_classes = false;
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

/// A density over features: one Gaussian for each class, with their shared covariance.
struct GaussianMixture {
  Tensor whitening;  ///< Triangular. features x whitening has unit covariance.
  Tensor centres;    ///< The whitened means.

  static GaussianMixture empty(int64_t classes, int64_t features);

  /// The fewer the images, the more the covariance is widened, beyond `shrinkage`.
  static GaussianMixture of(const ClassStatistics& statistics, double shrinkage);

  /// The log of the summed densities, but for a constant that depends only on the dimension.
  Tensor log_density(const Tensor& features) const;

  Slots slots(const std::string& name);
};

}  // namespace reverie
