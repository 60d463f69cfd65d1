#pragma once

#include "ops/onednn/kernel.hpp"

// Small matrix products, for callers that share their work among the threads themselves.

namespace reverie::onednn {

/// Whether the processor adds products of bytes straight into 32 bits.
inline bool has_vnni() {
  return has(dnnl::cpu_isa::avx512_core_vnni) || has(dnnl::cpu_isa::avx2_vnni);
}

/// The right-hand side of a product, in any layout.
struct Factor {
  Tensor values;
  Layout layout;

  /// A matrix as it lies in memory.
  static Factor of(const Tensor& matrix) { return {matrix, layout_of(matrix)}; }

  /// The transpose of an int8 `weight`, laid out for products with about `rows` rows of bytes.
  static Factor packed(const Tensor& weight, int64_t rows);
};

/// result = left x right. Rows of floats may have gaps between them.
void multiply(const Tensor& left, const Factor& right, const Tensor& result);

}  // namespace reverie::onednn
