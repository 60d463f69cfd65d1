#pragma once

#include "core/tensor.hpp"

// For [images, channels, height, width] on the CPU. Each is the other's gradient, but for a factor.

namespace reverie {

/// The twin of at::avg_pool2d(input, 2), for even sizes.
Tensor average_pool_fused(const Tensor& input);

/// The twin of at::upsample_nearest2d to twice the size.
Tensor upsample_fused(const Tensor& input);

}  // namespace reverie
