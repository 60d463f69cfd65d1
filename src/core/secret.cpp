#include "core/secret.hpp"

#include <sodium.h>

#include <cstring>
#include <numbers>

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr int64_t kNonceBytes = crypto_secretbox_NONCEBYTES;
constexpr int64_t kSealBytes = kNonceBytes + crypto_secretbox_MACBYTES;

void start_sodium() {
  static const bool ready = sodium_init() >= 0;
  if (!ready) fail("libsodium cannot start");
}

Secret::Key hash(std::string_view bytes, const Secret::Key& key) {
  start_sodium();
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

Secret Secret::random() {
  start_sodium();
  Secret fresh;
  randombytes_buf(fresh.key_.data(), fresh.key_.size());
  return fresh;
}

Secret Secret::with_key(const Key& key) {
  Secret given;
  given.key_ = key;
  return given;
}

int64_t Secret::number() const {
  int64_t value = 0;
  std::memcpy(&value, key_.data(), sizeof value);
  return value;
}

Tensor Secret::seal(const Tensor& plain) const {
  const Tensor sealed = at::empty({kSealBytes + plain.numel()}, at::kByte);
  auto* nonce = sealed.mutable_data_ptr<std::uint8_t>();
  randombytes_buf(nonce, kNonceBytes);
  crypto_secretbox_easy(nonce + kNonceBytes, plain.const_data_ptr<std::uint8_t>(), plain.numel(),
                        nonce, key_.data());
  return sealed;
}

Tensor Secret::unseal(const Tensor& sealed) const {
  if (!sealed.defined() || sealed.scalar_type() != at::kByte || sealed.numel() <= kSealBytes)
    return {};
  const Tensor plain = at::empty({sealed.numel() - kSealBytes}, at::kByte);
  const auto* nonce = sealed.const_data_ptr<std::uint8_t>();
  const int status =
      crypto_secretbox_open_easy(plain.mutable_data_ptr<std::uint8_t>(), nonce + kNonceBytes,
                                 sealed.numel() - kNonceBytes, nonce, key_.data());
  return status == 0 ? plain : Tensor();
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
