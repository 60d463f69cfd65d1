#include "ops/convolution.hpp"

namespace reverie {

Tensor activated(const Tensor& linear, const Convolution& how) {
  if (how.gelu) return at::gelu(linear);
  return how.slope == 1 ? linear : at::leaky_relu(linear, how.slope);
}

Tensor convolve_plain(const Tensor& input, const Convolution& how) {
  const Tensor weight =
      how.weight.to(input.options(), false, false, at::MemoryFormat::ChannelsLast);
  const Tensor bias = how.bias.defined() ? how.bias.to(input.dtype()) : Tensor();
  return activated(at::convolution(input, weight, bias, {how.stride}, {how.padding}, {1},
                                   how.transposed, {0}, 1),
                   how);
}

Convolution after_upsampling(const Tensor& weight, const Tensor& bias) {
  // Along one axis, a pixel reaches four outputs through the taps 2, 1 + 2, 0 + 1 and 0.
  static const Tensor axis = at::tensor({0, 0, 1, 1, 0, 1, 1, 0, 1, 1, 0, 0}).view({3, 4});
  static const Tensor both_axes = at::kron(axis, axis).to(at::kFloat);
  const Tensor taps =
      weight.flatten(2).matmul(upload(both_axes, weight.device()).to(weight.dtype()));
  return {.weight = taps.unflatten(2, {4, 4}).transpose(0, 1),
          .bias = bias,
          .stride = 2,
          .padding = 1,
          .transposed = true};
}

}  // namespace reverie
