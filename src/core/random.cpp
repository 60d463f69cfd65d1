#include "core/random.hpp"

#include <ATen/CPUGeneratorImpl.h>
#include <xxhash.h>

#include <cmath>
#include <numbers>

namespace reverie {

Random Random::fork(std::string_view name) const {
  return Random(XXH64(name.data(), name.size(), seed_));
}

Random Random::fork(int64_t index) const {
  return Random(XXH64(&index, sizeof index, seed_));
}

at::Generator Random::generator() const {
  return at::detail::createCPUGenerator(seed_);
}

Tensor Random::normal(at::IntArrayRef shape) const {
  return at::randn(shape, generator());
}

Tensor Random::truncated_normal(at::IntArrayRef shape, double limit) const {
  const double mass = std::min(std::erf(limit / std::numbers::sqrt2), 1 - 1e-6);
  return uniform(shape, -mass, mass).erfinv_().mul_(std::numbers::sqrt2);
}

Tensor Random::uniform(at::IntArrayRef shape, double low, double high) const {
  return at::empty(shape).uniform_(low, high, generator());
}

Tensor Random::integers(at::IntArrayRef shape, int64_t end) const {
  return at::randint(end, shape, generator(), at::kLong);
}

Tensor Random::permutation(int64_t size) const {
  return at::randperm(size, generator(), at::kLong);
}

Tensor Random::choices(const Tensor& weights, int64_t count) const {
  const Tensor edges = weights.cumsum(0);
  const Tensor draws = upload(uniform({count}), edges.device()).to(edges.dtype()) * edges[-1];
  return at::searchsorted(edges, draws, /*out_int32=*/false, /*right=*/true)
      .clamp_max_(weights.size(0) - 1);
}

}  // namespace reverie
