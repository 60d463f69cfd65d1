#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// What turns the generator's outputs z into weights.
enum class WeightActivation : std::uint8_t { gaussian, sigmoid, tanh };

/// exp(-z^2), sigmoid(z) or tanh(z).
Tensor activate_weights(const Tensor& z, WeightActivation activation);

/// A linear layer whose weights are generated anew for each image:
///   output[b, o] = sum over i of activation(code[b] . generator[o, :, i]) * input[b, i]
/// `code` is [images, codes], `generator` [outputs, codes, inputs] and `input` [images, inputs].
Tensor generated_linear_plain(const Tensor& code, const Tensor& generator, const Tensor& input,
                              WeightActivation activation);

/// The same on the CPU. Weights are generated, activated and applied one cache-sized tile at a
/// time, and generated again for the gradient, so images x weights values never exist at once.
Tensor generated_linear_fused(const Tensor& code, const Tensor& generator, const Tensor& input,
                              WeightActivation activation);

}  // namespace reverie
