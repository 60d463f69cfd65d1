#pragma once

#include <memory>

#include "core/tensor.hpp"

namespace reverie {

/// Weights in the layouts that oneDNN's kernels want, each made when it is first needed.
struct PackedWeights;
std::shared_ptr<PackedWeights> new_packed_weights();

struct Convolution {
  Tensor weight;  ///< [out, in, side, side], or [in, out, side, side] if transposed.
  Tensor bias = {};
  int64_t stride = 1;
  int64_t padding = 0;
  bool transposed = false;
  /// Given only for weights that will never change.
  std::shared_ptr<PackedWeights> packed = {};
  double slope = 1;  ///< Of a leaky ReLU on the result; 1 for none.
  bool gelu = false;
};

/// Of [images, channels, height, width], at the input's precision, from LibTorch operations.
Tensor convolve_plain(const Tensor& input, const Convolution& how);

/// The same on the CPU, through oneDNN directly: LibTorch would plan each convolution and repack
/// its weights anew for every call. It is the plain one in a build without oneDNN 3.
Tensor convolve_fused(const Tensor& input, const Convolution& how);

/// The activation that `how` asks for.
Tensor activated(const Tensor& linear, const Convolution& how);

/// Doubling the size by nearest neighbour and then convolving with a 3x3 `weight`, as one
/// transposed convolution with 4/9 of the products.
Convolution after_upsampling(const Tensor& weight, const Tensor& bias);

}  // namespace reverie
