#include "core/secret.hpp"

#include <sodium.h>

#include <numbers>

#include "core/fail.hpp"

namespace reverie {
namespace {

Secret::Key hash(std::string_view bytes, const Secret::Key& key) {
  static const bool ready = sodium_init() >= 0;
  if (!ready) fail("libsodium cannot start");
  Secret::Key digest{};
  crypto_generichash(digest.data(), digest.size(),
                     reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(), key.data(),
                     key.size());
  return digest;
}

}  // namespace

Secret Secret::of(std::string_view bytes) {
  return Secret().fork(bytes);
}

Secret Secret::fork(std::string_view name) const {
  Secret next;
  next.key_ = hash(name, key_);
  return next;
}

Secret Secret::fork(int64_t index) const {
  return fork(std::to_string(index));
}

Tensor Secret::normal(at::IntArrayRef shape) const {
  constexpr int64_t kLevels = int64_t{1} << 52;
  const Tensor bits = at::empty(shape, at::kLong);
  if (bits.numel() > 0) {
    randombytes_buf_deterministic(bits.mutable_data_ptr(), bits.nbytes(), key_.data());
  }
  // Uniform in (-1, 1), through the inverse of the normal distribution function.
  const Tensor uniform = ((((bits & (kLevels - 1)).to(at::kDouble) * 2) + 1) / kLevels) - 1;
  return (uniform.erfinv() * std::numbers::sqrt2).to(at::kFloat);
}

}  // namespace reverie
