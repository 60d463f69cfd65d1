#pragma once

#include "nets/network.hpp"

namespace reverie {

/// Makes new layers, on the CPU.
class Initializer {
 public:
  explicit Initializer(Random random) : random_(random) {}

  /// Draws nothing: for layers whose values are about to be loaded. Throws once they need more than
  /// `most_values`, so that a file's settings cannot ask for more memory than it fills.
  static Initializer blank(int64_t most_values) { return Initializer(most_values); }

  /// Glorot's uniform weights, and a bias of zeros.
  Conv conv(int64_t in, int64_t out, int64_t kernel, bool bias = true);
  Linear linear(int64_t in, int64_t out);

  /// Orthogonal weights under spectral norm, as in BigGAN.
  Conv spectral_conv(int64_t in, int64_t out, int64_t kernel, bool bias = true);
  Linear spectral_linear(int64_t in, int64_t out);

  static BatchNorm batch_norm(int64_t channels);

  Tensor uniform(at::IntArrayRef shape, double bound);
  Tensor normal(at::IntArrayRef shape, double deviation);
  Tensor orthogonal(at::IntArrayRef shape);

 private:
  explicit Initializer(int64_t most_values) : values_left_(most_values) {}

  Tensor unfilled(at::IntArrayRef shape);

  Weights glorot(at::IntArrayRef shape, bool bias);
  Weights spectral(at::IntArrayRef shape, bool bias);

  std::optional<Random> random_;
  int64_t drawn_ = 0;
  int64_t values_left_ = 0;
};

}  // namespace reverie
