#pragma once

#include "encoders/backbone_config.hpp"
#include "encoders/published_tensors.hpp"
#include "encoders/taps.hpp"
#include "nets/network.hpp"

namespace reverie {

/// A published vision transformer, in the parts that features are read between.
struct VisionTransformer {
  /// From tokens to tokens, and from tokens to the class token alone, which takes far less.
  struct Block {
    Network whole;
    Network for_class_token;
  };

  PatchEmbedding embedding;
  std::vector<Block> blocks;
  LayerNorm norm;
  Network pool;  ///< From the normalised tokens to a vector, if there is no class token.

  /// Empty if the tensors are those of no vision transformer.
  static std::optional<VisionTransformer> read(PublishedTensors& tensors,
                                               const BackboneConfig& config, int64_t side,
                                               at::ScalarType precision, bool int8);

  /// The class token and any registers.
  int64_t leading_tokens() const { return embedding.leading_tokens.size(0); }

  /// From normalised images to the vectors at `taps`, end to end, the publisher's own first. Taps
  /// that this network lacks, or that fall together in it, are left out.
  Network tapped(const std::vector<Tap>& taps) const;
};

}  // namespace reverie
