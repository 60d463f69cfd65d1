#pragma once

#include "core/tensor.hpp"

// Symmetric matrices, of which only the lower triangle is computed and stored.

namespace reverie {

/// Adds left transposed x right to the lower triangle. What lies above it is left undefined.
void add_lower_product(const Tensor& matrix, const Tensor& left, const Tensor& right);

/// The lower triangle, row by row.
Tensor pack_lower(const Tensor& matrix);

Tensor unpack_symmetric(const Tensor& packed, int64_t size);

double packed_trace(const Tensor& packed);

/// From the lower triangle. Throws unless `matrix` is positive definite.
Tensor cholesky_factor(const Tensor& matrix);

}  // namespace reverie
