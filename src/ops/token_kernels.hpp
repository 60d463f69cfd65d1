#pragma once

#include "core/tensor.hpp"

// Single passes over the last axis of CPU tensors, for a transformer's inference in bf16. They have
// no gradient.

namespace reverie {

/// The twin of (scores * scale).softmax(-1), for bf16. It reuses the memory of `scores`.
Tensor softmax_fused(const Tensor& scores, double scale);

/// The twin of at::layer_norm of fp32 values, rounded to bf16.
Tensor layer_norm_fused(const Tensor& input, const Tensor& gain, const Tensor& shift,
                        double epsilon);

/// The twin of wide + narrow, for fp32 and bf16 values of one shape.
Tensor add_fused(const Tensor& wide, const Tensor& narrow);

}  // namespace reverie
