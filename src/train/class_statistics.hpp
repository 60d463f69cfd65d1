#pragma once

#include "nets/network.hpp"

namespace reverie {

/// For each new class, the positions of the old ones that it is made of.
using ClassGroups = std::vector<std::vector<int64_t>>;

/// What is kept of each class's features.
struct ClassStatistics {
  enum class Spread : std::uint8_t { variance_per_class, shared_scatter };

  Tensor counts;
  Tensor means;
  Tensor variances;  ///< Of each class and feature.
  Tensor noise;      ///< For each class, the variance of the noise that veils its mean.
  /// If the spread is shared: the lower triangle of the sum of the classes' covariances, which
  /// weighs every class alike.
  Tensor packed_scatter;
  /// If any are kept: [classes, directions, features] in fp16. Each class's principal directions,
  /// as long as its deviations along them.
  Tensor directions = {};

  static ClassStatistics empty(int64_t features, Spread spread, int64_t directions = 0);

  Tensor scatter() const;

  /// Adds classes without images until there are `classes`.
  void grow(int64_t classes);

  /// Adds another's classes after these.
  void append(const ClassStatistics& other);

  /// Joins, reorders and drops classes. Only the sum of the covariances is kept, so their mean
  /// stands in for that of a class that is joined or dropped.
  void regroup(const ClassGroups& groups);

  /// The shared covariance, plus `shrinkage` times its mean variance on the diagonal.
  Tensor covariance(double shrinkage) const;

  Slots slots(const std::string& name);
};

/// Adds each row of `values` to the row of `sums` that its label names, in a fixed order.
void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values);

}  // namespace reverie
