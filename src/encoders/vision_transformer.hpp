#pragma once

#include "encoders/adapters.hpp"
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

  /// The last `blocks` blocks' input, read by another network too.
  struct Branch {
    int64_t blocks = 0;
    Network network = {};
  };

  /// From normalised images to the vectors at `taps`, end to end, the deepest first. The branch's
  /// comes after those of the blocks that it spans.
  Network tapped(const std::vector<Tap>& taps, const Branch& branch) const;

  /// How many vectors the last `count` blocks give. Taps that this network lacks, or that fall
  /// together in it, are left out.
  int64_t vectors_of_last(int64_t count, const std::vector<Tap>& taps) const;

  /// The last blocks once more, with adapters, to the publisher's output.
  Branch adapted(const Adapters& adapters) const;
};

/// In pixels, from a safetensors file's bytes. 0 if they are those of no vision transformer.
int64_t patch_side(const Tensor& file);

}  // namespace reverie
