#include "ops/resample.hpp"

#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/simd.hpp"

namespace reverie {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

/// Calls `visit(small, corner, right, down)` for each value of `small`. Its 2x2 block in the map of
/// twice the size is at corner, corner + right, corner + down and corner + right + down.
template <int64_t Lanes, class Visit>
void for_each_block(const Tensor& small, const Visit& visit) {
  const int64_t channels = small.size(1);
  const int64_t row = channels * small.size(3);
  const int64_t rows = small.size(0) * small.size(2);
  at::parallel_for(
      0, rows, 1 + (at::internal::GRAIN_SIZE / 4 / row), [&](int64_t begin, int64_t end) {
        simd::run([&] {
          const Visit local = visit;  // Copies that stores cannot alias stay in registers.
          const int64_t right = channels;
          const int64_t length = row;
          for (int64_t start = begin * length, last = end * length; start < last; start += length) {
            for (int64_t pixel = 0; pixel < length; pixel += right) {
              for (int64_t channel = 0; channel < right; channel += Lanes) {
                const int64_t at = start + pixel + channel;
                const int64_t corner = (4 * start) + (2 * pixel) + channel;
#pragma omp simd
                for (int64_t i = 0; i < Lanes; ++i) local(at + i, corner + i, right, 2 * length);
              }
            }
          }
        });
      });
}

template <class Visit>
void for_each_block(const Tensor& small, const Visit& visit) {
  if (small.size(1) % 32 == 0) return for_each_block<32>(small, visit);
  if (small.size(1) % 8 == 0) return for_each_block<8>(small, visit);
  for_each_block<1>(small, visit);
}

/// Sums each 2x2 block, or repeats each value over one, times `factor`.
Tensor resample(const Tensor& source, bool up, double factor) {
  const Tensor input = source.contiguous(at::MemoryFormat::ChannelsLast);
  const auto size = [&](int64_t axis) { return up ? input.size(axis) * 2 : input.size(axis) / 2; };
  Tensor output = at::empty({input.size(0), input.size(1), size(2), size(3)}, input.options(),
                            at::MemoryFormat::ChannelsLast);
  simd::for_type(input, [&]<class Value>(Value) {
    const Value* x = input.const_data_ptr<Value>();
    Value* y = output.mutable_data_ptr<Value>();
    const auto times = static_cast<at::opmath_type<Value>>(factor);
    if (up) {
      for_each_block(input, [=](int64_t small, int64_t corner, int64_t right, int64_t down) {
        const auto value = simd::load(x[small]) * times;
        simd::store(y[corner], value);
        simd::store(y[corner + right], value);
        simd::store(y[corner + down], value);
        simd::store(y[corner + right + down], value);
      });
    } else {
      for_each_block(output, [=](int64_t small, int64_t corner, int64_t right, int64_t down) {
        const auto sum = simd::load(x[corner]) + simd::load(x[corner + right]) +
                         simd::load(x[corner + down]) + simd::load(x[corner + right + down]);
        simd::store(y[small], sum * times);
      });
    }
  });
  return output;
}

template <bool Up>
struct Resample : torch::autograd::Function<Resample<Up>> {
  static constexpr double kFactor = Up ? 1 : 0.25;

  static Tensor forward(AutogradContext* /*context*/, const Tensor& input) {
    return resample(input, Up, kFactor);
  }

  static variable_list backward(AutogradContext* /*context*/, const variable_list& gradients) {
    return {resample(gradients[0], !Up, kFactor)};
  }
};

}  // namespace

Tensor average_pool_fused(const Tensor& input) {
  return Resample<false>::apply(input);
}

Tensor upsample_fused(const Tensor& input) {
  return Resample<true>::apply(input);
}

}  // namespace reverie
