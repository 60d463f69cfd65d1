#pragma once

#include <utility>

#include "ops/normalize.hpp"

// Single passes over a channels-last CPU tensor. Coefficients are [channels] or [images, channels].

namespace reverie {

/// leaky_relu(input * scale + offset, slope)
struct ChannelActivation {
  Tensor scale;
  Tensor offset;
  double slope = 1;
};

Moments channel_moments(const Tensor& input);

Tensor activate(const Tensor& input, const ChannelActivation& activation);

/// With g the gradient before the ReLU: the sums of g and of g * (input - centre), per image and
/// channel.
std::pair<Tensor, Tensor> activation_gradient_sums(const Tensor& input, const Tensor& d_output,
                                                   const ChannelActivation& activation,
                                                   const Tensor& centre);

/// g * scale + input * linear + constant
Tensor activation_gradient(const Tensor& input, const Tensor& d_output,
                           const ChannelActivation& activation, const Tensor& linear,
                           const Tensor& constant);

}  // namespace reverie
