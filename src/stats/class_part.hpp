#pragma once

#include "core/secret.hpp"
#include "stats/fitted.hpp"

namespace reverie {

/// What is kept of one class's features. The n - 1 degrees of freedom of its spread are split three
/// ways: principal directions, probes, and a rest of which only the total variance is kept.
struct ClassPart {
  int64_t count = 0;  ///< Images, with the near-duplicates of one scene counted once.
  Tensor mean;
  /// [rows, features]: the principal axes of its scatter, each times its singular value.
  Tensor directions;
  /// [rows, features]: secret orthonormal mixtures of the centred images. Each is a draw from the
  /// class's Gaussian that is independent of the mean and the directions, so it can test a head as
  /// a held-out image would.
  Tensor probes;
  double missed = 0;  ///< The trace of the scatter that neither holds.
  /// [3]: the sums of the 0th, 1st and 2nd powers of the images' squared distances from the mean.
  Tensor distances;
  /// [rows, features]: draws of the change that a small warp makes to an image's features.
  Tensor jitter;
  /// [0 or 1, features]: what corrections add to the sum of the whole class's features, where the
  /// part is too small a share of the class to carry that in its own mean.
  Tensor pull;
  int64_t inherited = 0;  ///< Images whose spread is in Statistics::inherited_covariance.
  double noise = 0;       ///< The variance, for each feature, of any noise in the mean.

  static ClassPart empty(int64_t features);
};

/// How much of its spread a part may keep.
struct PartLimits {
  bool veiled = true;  ///< False keeps the images' whole span, up to fitted::kMostDirections.
  bool from_scratch = false;
  at::ScalarType precision = at::kFloat;  ///< For the search for directions among many images.
};

/// `part` with [images, features] more: incremental PCA, which is exact but for the truncation.
ClassPart with_images(ClassPart part, const Tensor& features, PartLimits limits,
                      const Secret& secret);

/// `part` with the `jitter` of `images` more images, which it has not counted yet.
ClassPart with_jitter(ClassPart part, const Tensor& jitter, int64_t images);

/// The part of all the parts' images. Each must have some.
ClassPart joined(const std::vector<ClassPart>& parts, PartLimits limits);

}  // namespace reverie
