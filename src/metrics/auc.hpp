#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// The chance that a random value of `high` is above one of `low`. A tie counts as half.
inline double auc(const Tensor& high, const Tensor& low) {
  return ((high.unsqueeze(1) - low).sign().mean(at::kDouble).item<double>() + 1) / 2;
}

}  // namespace reverie
