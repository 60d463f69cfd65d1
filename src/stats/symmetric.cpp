#include "stats/symmetric.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "ops/convolution.hpp"

namespace reverie {
namespace {

constexpr int64_t kBlock = 512;
constexpr int64_t kTermsPerPlan = 256;

std::vector<Tensor> lower_rows(const Tensor& matrix) {
  std::vector<Tensor> rows;
  rows.reserve(matrix.size(0));
  for (int64_t row = 0; row < matrix.size(0); ++row) {
    rows.push_back(matrix[row].slice(0, 0, row + 1));
  }
  return rows;
}

/// Adds left x right transposed, for two [size, terms] matrices, one panel of columns at a time.
void add_panels(const Tensor& matrix, const Tensor& left, const Tensor& right, double factor) {
  const bool large = matrix.is_cpu() && matrix.scalar_type() == at::kFloat &&
                     matrix.size(0) > kBlock && left.size(1) >= kTermsPerPlan / 2;
  // oneDNN is up to twice as fast as BLAS here, but plans each shape, so we keep to a few.
  const int64_t padding =
      large ? (kTermsPerPlan - (left.size(1) % kTermsPerPlan)) % kTermsPerPlan : 0;
  const Tensor rows = at::constant_pad_nd(left, {0, padding}).contiguous();
  const Tensor columns = at::constant_pad_nd(right, {0, padding}).contiguous();
  for (int64_t first = 0; first < matrix.size(0); first += kBlock) {
    const Tensor panel = matrix.slice(0, first).slice(1, first, first + kBlock);
    const Tensor own = columns.slice(0, first, first + kBlock);
    if (large) {
      const Tensor map = rows.slice(0, first).t().unsqueeze(0).unsqueeze(2);
      panel.add_(convolve_fused(map, {own.unsqueeze(2).unsqueeze(3)})[0].squeeze(1).t(), factor);
    } else {
      panel.addmm_(rows.slice(0, first), own.t(), 1, factor);
    }
  }
}

/// Cholesky's, in blocks. What lies above the diagonal is left undefined.
Tensor lower_factor(const Tensor& matrix) {
  Tensor factor = matrix.clone(at::MemoryFormat::Contiguous);
  for (Tensor rest = factor; rest.size(0) > 0; rest = rest.slice(0, kBlock).slice(1, kBlock)) {
    const Tensor corner = rest.slice(0, 0, kBlock).slice(1, 0, kBlock);
    const auto [root, failed] = at::linalg_cholesky_ex(corner);
    if (failed.item<int>() != 0) fail("the features are not finite; lower the learning rate");
    corner.copy_(root);
    const Tensor below = rest.slice(0, kBlock).slice(1, 0, kBlock);
    below.copy_(at::linalg_solve_triangular(root.t(), below, /*upper=*/true, /*left=*/false));
    add_panels(rest.slice(0, kBlock).slice(1, kBlock), below, below, -1);
  }
  return factor;
}

}  // namespace

void add_lower_product(const Tensor& matrix, const Tensor& left, const Tensor& right) {
  add_panels(matrix, left.t(), right.t(), 1);
}

Tensor pack_lower(const Tensor& matrix) {
  return at::cat(lower_rows(matrix));
}

Tensor unpack_symmetric(const Tensor& packed, int64_t size) {
  Tensor matrix = at::empty({size, size}, packed.options());
  for (int64_t at = 0; const Tensor& row : lower_rows(matrix)) {
    row.copy_(packed.narrow(0, at, row.size(0)));
    at += row.size(0);
  }
  // In blocks that stay in cache.
  for (int64_t top = 0; top < size; top += kBlock) {
    const auto block = [&](int64_t row, int64_t column) {
      return matrix.slice(0, row, row + kBlock).slice(1, column, column + kBlock);
    };
    block(top, top).copy_(block(top, top).tril() + block(top, top).tril(-1).t());
    for (int64_t left = 0; left < top; left += kBlock) block(left, top).copy_(block(top, left).t());
  }
  return matrix;
}

double packed_trace(const Tensor& packed) {
  const auto size = static_cast<int64_t>(std::sqrt(2 * static_cast<double>(packed.numel())));
  const Tensor rows = at::arange(size);
  return packed.index({(rows * (rows + 3)).floor_divide(2)}).sum(at::kDouble).item<double>();
}

Tensor cholesky_factor(const Tensor& matrix) {
  return lower_factor(matrix).tril_();
}

}  // namespace reverie
