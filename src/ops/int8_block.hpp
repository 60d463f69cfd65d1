#pragma once

#include <functional>

#include "core/tensor.hpp"

namespace reverie {

/// A transformer block with a GELU, in fp32:
///   x += output(attention(query_key_value(attention_norm(x))));  x += down(gelu(up(mlp_norm(x))))
struct BlockWeights {
  struct Affine {
    Tensor weight;
    Tensor bias;
  };

  Affine attention_norm;
  Affine query_key_value;
  Affine output;
  Affine mlp_norm;
  Affine up;
  Affine down;
  double epsilon = 0;
  int64_t head_size = 0;
  /// The first block's MLP reads fine differences beside a few huge channels, so its inputs get two
  /// bytes. In DINOv2 that takes away two thirds of the whole network's error.
  bool is_first = false;
};

/// From [images, tokens, channels] in fp32 on the CPU, to the first `kept` tokens after the block.
using BlockFunction = std::function<Tensor(const Tensor& tokens, int64_t kept)>;

/// Whether this build and this processor have int8 products.
bool has_int8_blocks();

/// The block with int8 products, with a scale for each token and each output. It has no gradient.
BlockFunction int8_block(const BlockWeights& weights);

}  // namespace reverie
