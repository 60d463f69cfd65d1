#include "train/symmetric.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr int64_t kBlock = 512;

std::vector<Tensor> lower_rows(const Tensor& matrix) {
  std::vector<Tensor> rows;
  rows.reserve(matrix.size(0));
  for (int64_t row = 0; row < matrix.size(0); ++row) {
    rows.push_back(matrix[row].slice(0, 0, row + 1));
  }
  return rows;
}

}  // namespace

void add_lower_product(const Tensor& matrix, const Tensor& left, const Tensor& right) {
  for (int64_t first = 0; first < matrix.size(0); first += kBlock) {
    const int64_t end = first + kBlock;
    matrix.slice(0, first, end)
        .slice(1, 0, end)
        .addmm_(left.slice(1, first, end).t(), right.slice(1, 0, end));
  }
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

Tensor cholesky_factor(const Tensor& matrix) {
  // The transpose is the same matrix, laid out as LAPACK wants it.
  const auto [factor, failed] = at::linalg_cholesky_ex(matrix.t());
  if (failed.item<int>() != 0) fail("the features are not finite; lower the learning rate");
  return factor;
}

Tensor solve_symmetric(const Tensor& matrix, const Tensor& right) {
  const Tensor factor = cholesky_factor(matrix);
  const Tensor half = at::linalg_solve_triangular(factor, right.to(at::kDouble), /*upper=*/false);
  return at::linalg_solve_triangular(factor.t(), half, /*upper=*/true);
}

}  // namespace reverie
