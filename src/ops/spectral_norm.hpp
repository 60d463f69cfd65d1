#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// `weight`, taken as a matrix with a row for each output, over its largest singular value.
/// `left` estimates the first left singular vector; `update` moves it one step of power iteration.
Tensor spectral_norm_plain(const Tensor& weight, const Tensor& left, bool update);

/// The same on the CPU, as one operation in place of twenty small ones.
Tensor spectral_norm_fused(const Tensor& weight, const Tensor& left, bool update);

}  // namespace reverie
