#pragma once

#include "methods/method.hpp"

namespace reverie {

/// Of every row that the statistics hold, with hardly any ridge, so that it is small only along
/// them.
Covariance span_of(const Statistics& statistics);

/// Higher, the more of an offset from a mean lies along the `span`, as a training image's does.
Tensor familiarity(const Covariance& span, const Tensor& offsets);

/// Images as bytes, found by gradient descent from the smallest parts of the statistics: for each
/// one that matches its mean, and others that are as familiar as can be.
Tensor rebuild_images(const StatisticalMethod& method, ImageShape shape, Random random,
                      const Engine& engine);

}  // namespace reverie
