#pragma once

#include <array>
#include <string_view>

#include "core/tensor.hpp"

namespace reverie {

/// Like Random, for draws that someone who holds the model must not be able to repeat: a 256-bit
/// BLAKE2b key that drives ChaCha20. ATen's generator keeps only 32 bits of a seed, which a search
/// would find.
class Secret {
 public:
  using Key = std::array<unsigned char, 32>;

  /// As hard to guess as `bytes` are.
  static Secret of(std::string_view bytes);

  const Key& key() const { return key_; }

  Secret fork(std::string_view name) const;
  Secret fork(int64_t index) const;

  /// Standard normal values, in fp32.
  Tensor normal(at::IntArrayRef shape) const;

 private:
  Key key_{};
};

}  // namespace reverie
