#pragma once

#include "core/tensor.hpp"

// Attention for one head of one image at a time, so that its scores stay in one core's cache. The
// softmax is in base two, and the queries come scaled for it.

namespace reverie::onednn {

struct AttentionSizes {
  int64_t images;
  int64_t tokens;
  int64_t heads;
  int64_t head_size;

  int64_t width() const { return heads * head_size; }
};

/// Keeps queries, keys and values in fp32.
class FloatAttention {
 public:
  explicit FloatAttention(AttentionSizes sizes);

  /// Takes the queries, keys and values of the token at `row`, counted over all images.
  void store(int64_t row, const float* projected);

  /// [images, queries, channels], for the first `queries` tokens.
  Tensor mix(int64_t queries) const;

 private:
  AttentionSizes sizes_;
  Tensor projected_;
};

/// Keeps them in bytes, with a scale for each token and head. It needs VNNI.
class Int8Attention {
 public:
  explicit Int8Attention(AttentionSizes sizes);
  void store(int64_t row, const float* projected);
  Tensor mix(int64_t queries) const;

 private:
  AttentionSizes sizes_;
  Tensor levels_;  ///< [images, 3 x heads, tokens, head size]
  Tensor steps_;   ///< [images, 3 x heads, tokens]
};

}  // namespace reverie::onednn
