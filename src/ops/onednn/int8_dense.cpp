#include "ops/onednn/int8_dense.hpp"

#include <ATen/Parallel.h>

namespace reverie::onednn {
namespace {

/// Without VNNI, two products of a byte and a weight are added in 16 bits, and must fit.
int largest_weight() {
  return has_vnni() ? 127 : 64;
}

}  // namespace

Int8Dense::Int8Dense(const BlockWeights::Affine& layer, Tensor spreads, Tensor factors) {
  const Tensor weight = layer.weight.contiguous();
  if (!spreads.defined()) spreads = at::ones({weight.size(1)});
  if (!factors.defined()) factors = at::ones({weight.size(0)});
  const Tensor bias = layer.bias * factors;
  const int64_t count = weight.size(0);
  const int64_t width = weight.size(1);
  biases_.assign(bias.const_data_ptr<float>(), bias.const_data_ptr<float>() + count);
  steps_.resize(count);
  totals_.resize(count);
  const Tensor bytes = at::empty_like(weight, at::kChar);
  const auto levels = static_cast<float>(largest_weight());
  at::parallel_for(0, count, kMostTileRows, [&](int64_t begin, int64_t end) {
    simd::run([&] {
      const float* by = spreads.const_data_ptr<float>();
      for (int64_t row = begin; row < end; ++row) {
        const float* from = weight.const_data_ptr<float>() + (row * width);
        std::int8_t* to = bytes.mutable_data_ptr<std::int8_t>() + (row * width);
        const float top =
            rows::largest(width, [=](int64_t i) { return std::abs(from[i] * by[i]); });
        const float inverse = levels / (top + 1e-20F);
        steps_[row] = factors.const_data_ptr<float>()[row] / inverse;
        const int64_t size = width;
        std::int32_t total = 0;
#pragma omp simd reduction(+ : total)
        for (int64_t i = 0; i < size; ++i) {
          to[i] = rows::level(from[i] * by[i] * inverse);
          total += to[i];
        }
        totals_[row] = steps_[row] * static_cast<float>(total);
      }
    });
  });
  weights_ = Factor::packed(bytes, kMostTileRows);
}

}  // namespace reverie::onednn
