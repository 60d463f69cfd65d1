#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// A matrix with the same singular vectors, whose singular values are all near 1, but for the
/// smallest. It has the precision of `matrix`, for which bf16 is enough.
Tensor orthogonalised(const Tensor& matrix);

/// Muon (Jordan et al., 2024), for a convolution that a batch norm follows: a step along the
/// orthogonalised momentum. Filters are kept at unit length on average, so `rate` is relative.
void muon_step(const Tensor& weight, const Tensor& gradient, const Tensor& momentum, double rate,
               at::ScalarType precision);

}  // namespace reverie
