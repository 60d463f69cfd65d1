#pragma once

#include "encoders/backbone_config.hpp"
#include "encoders/published_tensors.hpp"
#include "nets/network.hpp"

namespace reverie {

/// A published vision transformer, in the parts that features are read between.
struct VisionTransformer {
  struct Block {
    LayerNorm attention_norm;
    Attention attention;
    LayerNorm mlp_norm;
    Network mlp;

    Network attend() const { return sequence(Residual{sequence(attention_norm, attention), {}}); }
    Network transform() const { return sequence(Residual{sequence(mlp_norm) + mlp, {}}); }
  };

  PatchEmbedding embedding;
  std::vector<Block> blocks;
  LayerNorm norm;
  Network pool;  ///< From the normalised tokens to a vector, if there is no class token.

  /// Empty if the tensors are those of no vision transformer.
  static std::optional<VisionTransformer> read(PublishedTensors& tensors,
                                               const BackboneConfig& config, int64_t side,
                                               const Engine& engine);

  /// The class token and any registers.
  int64_t leading_tokens() const { return embedding.leading_tokens.size(0); }

  /// From normalised images to the publisher's pooled output.
  Network pooled() const;
};

}  // namespace reverie
