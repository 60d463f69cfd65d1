#include "train/muon.hpp"

#include <cmath>

namespace reverie {
namespace {

constexpr double kMomentum = 0.8;
constexpr int kIterations = 3;
// Each Newton-Schulz iteration sends a singular value s to a s + b s^3 + c s^5.
constexpr double kLinear = 3.4445;
constexpr double kCubic = -4.775;
constexpr double kQuintic = 2.0315;

}  // namespace

Tensor orthogonalised(const Tensor& matrix) {
  if (matrix.size(0) > matrix.size(1)) return orthogonalised(matrix.t()).t();
  Tensor x = matrix / (matrix.norm() + 1e-12);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const Tensor square = x.mm(x.t());
    x = at::addmm(x, at::addmm(square, square, square, kCubic, kQuintic), x, kLinear);
  }
  return x;
}

void muon_step(const Tensor& weight, const Tensor& gradient, const Tensor& momentum, double rate,
               at::ScalarType precision) {
  momentum.lerp_(gradient, 1 - kMomentum);
  const Tensor ahead = gradient.lerp(momentum, kMomentum).to(precision);
  const Tensor direction = orthogonalised(ahead.flatten(1)).reshape_as(weight);
  weight.mul_(std::sqrt(static_cast<double>(weight.size(0))) / weight.norm());
  weight.add_(direction.to(at::kFloat), -rate);
}

}  // namespace reverie
