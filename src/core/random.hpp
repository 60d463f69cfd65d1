#pragma once

#include <string_view>

#include "core/tensor.hpp"

namespace reverie {

/// A position in a tree of seeds. It has no state: the same path from the same seed (task, phase,
/// step) always draws the same numbers, on the CPU, whatever ran before.
class Random {
 public:
  explicit Random(std::uint64_t seed) : seed_(seed) {}

  Random fork(std::string_view name) const;
  Random fork(int64_t index) const;

  Tensor normal(at::IntArrayRef shape) const;
  /// A standard normal restricted to [-limit, limit].
  Tensor truncated_normal(at::IntArrayRef shape, double limit) const;
  Tensor uniform(at::IntArrayRef shape, double low = 0, double high = 1) const;
  /// Integers in [0, end).
  Tensor integers(at::IntArrayRef shape, int64_t end) const;
  Tensor permutation(int64_t size) const;
  /// `count` indices, drawn with replacement in proportion to `weights`, on their device.
  Tensor choices(const Tensor& weights, int64_t count) const;

 private:
  at::Generator generator() const;

  std::uint64_t seed_;
};

}  // namespace reverie
