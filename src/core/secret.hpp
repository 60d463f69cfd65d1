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

  /// From the operating system's generator.
  static Secret random();

  static Secret with_key(const Key& key);

  const Key& key() const { return key_; }
  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(key_.data()), key_.size()};
  }

  /// 64 bits of the key.
  int64_t number() const;

  Secret fork(std::string_view name) const;
  Secret fork(int64_t index) const;

  /// Standard normal values, in fp32.
  Tensor normal(at::IntArrayRef shape) const;

  /// Encrypts and authenticates a tensor of bytes (XSalsa20-Poly1305).
  Tensor seal(const Tensor& plain) const;

  /// Undefined unless this secret sealed it.
  Tensor unseal(const Tensor& sealed) const;

 private:
  Key key_{};
};

}  // namespace reverie
