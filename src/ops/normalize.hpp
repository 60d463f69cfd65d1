#pragma once

#include <optional>

#include "core/tensor.hpp"

namespace reverie {

/// The mean and biased variance of each channel.
struct Moments {
  Tensor mean;
  Tensor variance;
};

struct Normalization {
  Tensor gain;   ///< [channels], or [images, channels] for conditional batch norm.
  Tensor shift;  ///< Shaped as `gain`.
  std::optional<Moments> fixed = {};  ///< Normalise by these instead of the batch's moments.
  bool measure = false;               ///< Return the batch's moments even when `fixed` is given.
  double slope = 1;                   ///< Of the leaky ReLU that follows; 1 for none.
};

struct Normalized {
  Tensor output;
  Moments batch;  ///< Differentiable. Undefined if neither used nor asked for.
};

inline constexpr double kNormEpsilon = 1e-5;

/// Batch norm and leaky ReLU of [images, channels, height, width], from LibTorch operations.
Normalized normalize_plain(const Tensor& input, const Normalization& how);

/// The same on the CPU, in at most two passes over channels-last memory each way.
Normalized normalize_fused(const Tensor& input, const Normalization& how);

}  // namespace reverie
