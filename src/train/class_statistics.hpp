#pragma once

#include "nets/network.hpp"

namespace reverie {

/// features x matrix + offset, give or take noise of covariance `residual`.
struct FeatureMap {
  Tensor matrix;
  Tensor offset;
  Tensor residual;

  /// Ridge regression from `from` to `to`, both [samples, features], pulled towards the identity.
  /// `ridge` is relative to the mean variance of a feature.
  static FeatureMap fit(const Tensor& from, const Tensor& to, double ridge);
};

/// What is kept of each class's features.
struct ClassStatistics {
  enum class Spread : std::uint8_t { variance_per_class, shared_scatter };

  Tensor counts;
  Tensor means;
  Tensor variances;  ///< Of each class and feature, if the spread is per class.
  Tensor scatter;    ///< If it is shared: the sum of the classes' covariances, weighted equally.

  static ClassStatistics empty(int64_t features, Spread spread);

  /// Adds classes without images until there are `classes`.
  void grow(int64_t classes);

  /// Carries the means and the shared scatter over to changed features.
  void transport(const FeatureMap& map);

  /// The shared covariance, plus `shrinkage` times its mean variance on the diagonal. In fp64.
  Tensor covariance(double shrinkage) const;

  /// The linear discriminant with equal priors.
  Linear discriminant(double shrinkage) const;

  Slots slots(const std::string& name);
};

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

/// Adds a stream of features to class statistics, in one pass and constant memory.
class StatisticsUpdate {
 public:
  /// `coming` is the number of images that add() will bring of each class.
  StatisticsUpdate(ClassStatistics& statistics, const Tensor& coming);

  void add(const Tensor& features, const Tensor& labels);
  void finish();

 private:
  ClassStatistics& statistics_;
  Tensor coming_;
  Tensor totals_;
  Tensor origin_;  ///< Sums are taken about the first batch's mean, so that fp32 is enough.
  Tensor sums_;
  Tensor squares_;
};

/// Adds each row of `values` to the row of `sums` that its label names, in a fixed order.
void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values);

}  // namespace reverie
