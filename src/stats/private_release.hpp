#pragma once

#include "stats/statistics.hpp"

// Differentially private statistics of features of at most unit length. A task releases three sums
// with Gaussian noise, each of which one image more or less moves by at most 1: each class's count,
// each class's sum of features, and one scatter of the directions in which the images lie from
// their classes' released means. All else is computed from those.

namespace reverie {

/// The deviations of the noise on the three sums.
struct NoiseScales {
  double counts = 0;
  double sums = 0;
  double scatter = 0;

  static NoiseScales for_guarantee(double epsilon, double delta);

  /// A class with a smaller released count cannot be told from one without images.
  int64_t least_images() const;
};

/// The released scatters, summed for each tag.
struct NoisyScatters {
  Tensor tags;
  Tensor sums;       ///< [tags, values]: lower triangles.
  Tensor variances;  ///< Of the noise on the diagonal. Off it, the variance is half that.

  static NoisyScatters none(int64_t features);

  NoisyScatters operator+(const NoisyScatters& other) const;

  /// Only those of these tags.
  NoisyScatters of_tags(const Tensor& wanted) const;

  /// `released` with the covariance that the scatters suggest, and a ridge that suits its noise.
  Statistics denoised(Statistics released) const;

  void validate() const;
  Slots slots(const std::string& name);
};

struct Release {
  std::map<int64_t, ClassPart> parts;  ///< By class.
  NoisyScatters scatter;
};

/// Of the `features` of each of the task's classes. `noise` must be new and kept by nobody.
Release release_privately(const std::map<int64_t, Tensor>& features, int64_t tag,
                          NoiseScales scales, const Secret& noise);

}  // namespace reverie
