#pragma once

#include <dnnl.hpp>
#include <map>
#include <mutex>

#include "ops/convolution.hpp"

namespace reverie {

struct PackedWeights {
  std::mutex lock;
  std::vector<std::pair<dnnl::memory::desc, Tensor>> layouts;
};

namespace onednn {

/// A convolution from a `source` map to a `target` map, both channels-last, and its two gradients.
/// A transposed one is the same with the roles of target() and source_gradient() swapped.
struct Geometry {
  std::array<int64_t, 4> source;
  std::array<int64_t, 4> target;
  int64_t side;
  int64_t stride;
  int64_t padding;
  at::ScalarType type;

  static Geometry of(const Tensor& input, const Convolution& how);
  auto operator<=>(const Geometry&) const = default;
};

/// Whether oneDNN can convolve maps of this type on this processor.
bool supports(at::ScalarType type);

/// With the bias and the activation of `how`.
Tensor target(const Geometry& geometry, const Tensor& source, const Convolution& how);

Tensor source_gradient(const Geometry& geometry, const Tensor& d_target, const Convolution& how);

/// For the weight, in the layout of `how`, and for its bias if it has one.
std::pair<Tensor, Tensor> weight_gradients(const Geometry& geometry, const Tensor& source,
                                           const Tensor& d_target, const Convolution& how);

}  // namespace onednn
}  // namespace reverie
