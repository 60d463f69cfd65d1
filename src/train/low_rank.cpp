#include "train/low_rank.hpp"

namespace reverie {
namespace {

constexpr int64_t kOversampling = 8;
constexpr double kLargestHalf = 65504;

}  // namespace

Tensor mixed_rows(const Tensor& rows, int64_t count, Random random, at::ScalarType precision) {
  // One round of power iteration from a random start, which needs no precision.
  const Tensor rough = rows.to(precision);
  const Tensor start = random.normal({rows.size(0), count}).to(rough.options());
  const Tensor mixtures = std::get<0>(at::linalg_qr(rough.mm(rough.t().mm(start)).to(at::kFloat)));
  return mixtures.t().mm(rows);
}

Tensor principal_rows(const Tensor& rows, int64_t count) {
  Tensor few = rows.to(at::kFloat);
  if (few.size(0) > kOversampling * count)
    few = mixed_rows(few, kOversampling * count, Random(0), at::kFloat);
  const Tensor axes = std::get<1>(at::linalg_eigh(few.mm(few.t()).to(at::kDouble)));
  Tensor strongest = axes.flip(1).slice(1, 0, count).t().to(at::kFloat).mm(few);
  pad_rows(strongest, count);
  return strongest;
}

Tensor halved(const Tensor& values) {
  return values.clamp(-kLargestHalf, kLargestHalf).to(at::kHalf);
}

}  // namespace reverie
