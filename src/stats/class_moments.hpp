#pragma once

#include "nets/network.hpp"

// Exact moments of each class's features, for `dfgr` and the gates of `ewgn-plus`.

namespace reverie {

struct ClassMoments {
  Tensor counts;
  Tensor means;
  Tensor variances;  ///< Of each class and feature.

  static ClassMoments zeros(int64_t classes, int64_t features, at::Device device = at::kCPU);

  /// Adds classes without images until there are `classes`.
  void grow(int64_t classes);

  Slots slots(const std::string& name);
};

/// Sums over a stream of features, in one pass and constant memory. Ranks may share the stream.
class MomentSums {
 public:
  /// `counts` are the images of each class that will come, on all ranks. Sums are taken about
  /// `origin`, so that fp32 is enough: any typical features, the same on all ranks.
  MomentSums(const Tensor& counts, Tensor origin, bool with_covariance);

  void add(const Tensor& features, const Tensor& labels);
  void sum_over_ranks(const Engine& engine);

  /// The moments of these images together with those of `before`.
  ClassMoments added_to(const ClassMoments& before) const;

  /// One Gaussian for each class that has images, with the mean of their covariances. The fewer the
  /// images, the more that is widened, beyond `shrinkage`.
  GaussianMixture density(double shrinkage) const;

 private:
  Tensor counts_;
  Tensor divisors_;
  Tensor origin_;
  Tensor sums_;
  Tensor squares_;
  Tensor products_;
};

}  // namespace reverie
