#include "nets/initializer.hpp"

#include <cmath>

#include "core/fail.hpp"

namespace reverie {

Tensor Initializer::unfilled(at::IntArrayRef shape) {
  values_left_ -= c10::multiply_integers(shape);
  if (values_left_ < 0) fail("its settings need larger tensors than it holds");
  return at::empty(shape);
}

Tensor Initializer::uniform(at::IntArrayRef shape, double bound) {
  return random_ ? random_->fork(drawn_++).uniform(shape, -bound, bound) : unfilled(shape);
}

Tensor Initializer::normal(at::IntArrayRef shape, double deviation) {
  return random_ ? random_->fork(drawn_++).normal(shape).mul_(deviation) : unfilled(shape);
}

Tensor Initializer::orthogonal(at::IntArrayRef shape) {
  if (!random_) return unfilled(shape);
  const Tensor matrix = normal(shape, 1).flatten(1);
  const bool wide = matrix.size(0) < matrix.size(1);
  const auto [q, r] = at::linalg_qr(wide ? matrix.t() : matrix);
  const Tensor columns = q * r.diagonal().sign();
  return (wide ? columns.t() : columns).contiguous().view(shape);
}

Weights Initializer::glorot(at::IntArrayRef shape, bool bias) {
  const int64_t fans = (shape[0] + shape[1]) * c10::multiply_integers(shape.slice(2));
  return {uniform(shape, std::sqrt(6 / static_cast<double>(fans))),
          bias ? at::zeros({shape[0]}) : Tensor()};
}

Weights Initializer::spectral(at::IntArrayRef shape, bool bias) {
  const Tensor weight = orthogonal(shape);
  // A left singular vector of an orthogonal matrix is any unit vector in its columns' span.
  const Tensor column = weight.flatten(1).select(1, 0);
  return {weight, bias ? at::zeros({shape[0]}) : Tensor(), column / column.norm()};
}

Conv Initializer::conv(int64_t in, int64_t out, int64_t kernel, bool bias) {
  return {glorot({out, in, kernel, kernel}, bias)};
}

Linear Initializer::linear(int64_t in, int64_t out) {
  return {glorot({out, in}, true)};
}

Conv Initializer::spectral_conv(int64_t in, int64_t out, int64_t kernel, bool bias) {
  return {spectral({out, in, kernel, kernel}, bias)};
}

Linear Initializer::spectral_linear(int64_t in, int64_t out) {
  return {spectral({out, in}, false)};
}

BatchNorm Initializer::batch_norm(int64_t channels) {
  return {
      at::ones({channels}), at::zeros({channels}), {at::zeros({channels}), at::ones({channels})}};
}

}  // namespace reverie
