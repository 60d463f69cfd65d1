#include "ops/token_kernels.hpp"

#include <ATen/Parallel.h>

#include "ops/simd.hpp"

namespace reverie {
namespace {

using Narrow = at::BFloat16;

/// Calls `visit(start, size, scratch)` for each row, with room for `size` floats.
template <class Visit>
void for_each_row(const Tensor& rows, const Visit& visit) {
  const int64_t size = rows.size(-1);
  at::parallel_for(0, rows.numel() / size, 1 + (at::internal::GRAIN_SIZE / size),
                   [&](int64_t begin, int64_t end) {
                     std::vector<float> room(size);
                     simd::run([=, scratch = room.data()] {
                       const Visit local =
                           visit;  // A copy that stores cannot alias stays in registers.
                       for (int64_t row = begin; row < end; ++row) local(row * size, size, scratch);
                     });
                   });
}

}  // namespace

Tensor softmax_fused(const Tensor& scores, double scale) {
  Tensor result = scores.contiguous();
  for_each_row(result,
               [all = result.mutable_data_ptr<Narrow>(), factor = static_cast<float>(scale)](
                   int64_t start, int64_t size, float* powers) {
                 Narrow* const x = all + start;
                 // Flipping the other bits of negative values orders them as integers, whose
                 // maximum vectorises.
                 const auto ordered = [](std::int16_t bits) {
                   return static_cast<std::int16_t>(bits < 0 ? bits ^ 0x7fff : bits);
                 };
                 std::int16_t most = std::numeric_limits<std::int16_t>::min();
#pragma omp simd reduction(max : most)
                 for (int64_t i = 0; i < size; ++i)
                   most = std::max(most, ordered(static_cast<std::int16_t>(x[i].x)));
                 const float top = simd::load(Narrow(ordered(most), Narrow::from_bits()));
#pragma omp simd
                 for (int64_t i = 0; i < size; ++i)
                   powers[i] = simd::exp((simd::load(x[i]) - top) * factor);
                 const auto sum = simd::sum<float>(size, [=](int64_t i) { return powers[i]; });
                 const float inverse = 1 / sum;
#pragma omp simd
                 for (int64_t i = 0; i < size; ++i) simd::store(x[i], powers[i] * inverse);
               });
  return result;
}

Tensor layer_norm_fused(const Tensor& input, const Tensor& gain, const Tensor& shift,
                        double epsilon) {
  const Tensor rows = input.contiguous();
  Tensor result = at::empty_like(rows, at::kBFloat16);
  for_each_row(rows, [all = rows.const_data_ptr<float>(), y = result.mutable_data_ptr<Narrow>(),
                      gains = gain.const_data_ptr<float>(), shifts = shift.const_data_ptr<float>(),
                      epsilon](int64_t start, int64_t size, float* /*unused*/) {
    const float* const x = all + start;
    const auto count = static_cast<float>(size);
    const float mean = simd::sum<float>(size, [=](int64_t i) { return x[i]; }) / count;
    const float variance =
        simd::sum<float>(size, [=](int64_t i) { return (x[i] - mean) * (x[i] - mean); }) / count;
    const float inverse = 1 / std::sqrt(variance + static_cast<float>(epsilon));
#pragma omp simd
    for (int64_t i = 0; i < size; ++i)
      simd::store(y[start + i], ((x[i] - mean) * inverse * gains[i]) + shifts[i]);
  });
  return result;
}

Tensor add_fused(const Tensor& wide, const Tensor& narrow) {
  const Tensor left = wide.contiguous();
  const Tensor right = narrow.contiguous();
  Tensor result = at::empty_like(left);
  for_each_row(
      left, [a = left.const_data_ptr<float>(), b = right.const_data_ptr<Narrow>(),
             y = result.mutable_data_ptr<float>()](int64_t start, int64_t size, float* /*unused*/) {
#pragma omp simd
        for (int64_t i = start; i < start + size; ++i) y[i] = a[i] + simd::load(b[i]);
      });
  return result;
}

}  // namespace reverie
