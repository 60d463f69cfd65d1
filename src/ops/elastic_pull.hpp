#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// The gradient of the penalty (strength / 2) x sum of importance x (value - anchor)^2.
struct ElasticPull {
  Tensor value;
  Tensor anchor;
  Tensor importance;
  Tensor strength;  ///< A scalar.
};

/// Both add it to `gradient`, and want gradients switched off.
void add_pull_plain(const Tensor& gradient, const ElasticPull& pull);

/// In one pass over memory, for fp32 on the CPU. Tensors that are laid out unalike go the plain
/// way.
void add_pull_fused(const Tensor& gradient, const ElasticPull& pull);

}  // namespace reverie
