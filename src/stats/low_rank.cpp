#include "stats/low_rank.hpp"

#include "core/random.hpp"

namespace reverie {
namespace {

constexpr int64_t kLargestExactSide = 512;
constexpr int kPowerIterations = 2;

/// `count` orthonormal mixtures of the rows, which span about their strongest directions.
Tensor sketch(const Tensor& rows, int64_t count, at::ScalarType precision) {
  const Tensor rough = (rows / rows.norm().clamp_min(1e-30)).to(precision);
  Tensor mixtures = Random(0).normal({rows.size(0), count});
  for (int round = 0; round < kPowerIterations; ++round) {
    const Tensor pushed = rough.mm(rough.t().mm(mixtures.to(precision)));
    mixtures = std::get<0>(at::linalg_qr(pushed.to(at::kFloat)));
  }
  return mixtures.t().mm(rows);
}

}  // namespace

Tensor principal_rows(const Tensor& rows, int64_t count, at::ScalarType precision) {
  if (count == 0 || rows.size(0) == 0) return rows.slice(0, 0, 0);
  if (rows.size(1) <= std::min(rows.size(0), kLargestExactSide)) {
    const Tensor exact = rows.to(at::kDouble);
    const auto [variances, axes] = at::linalg_eigh(exact.t().mm(exact));
    return (axes * variances.clamp_min(0).sqrt()).t().flip(0).slice(0, 0, count).to(at::kFloat);
  }
  const int64_t oversampled = count + (count / 2) + 8;
  const bool large = rows.size(0) > std::max(kLargestExactSide, oversampled);
  const Tensor few = large ? sketch(rows, oversampled, precision) : rows;
  const Tensor axes = std::get<1>(at::linalg_eigh(few.mm(few.t()).to(at::kDouble)));
  return axes.flip(1).slice(1, 0, std::min(count, rows.size(1))).t().to(at::kFloat).mm(few);
}

}  // namespace reverie
