#include "ops/channel_kernels.hpp"

#include <ATen/OpMathType.h>
#include <ATen/Parallel.h>

#include <algorithm>
#include <array>

#include "ops/simd.hpp"

namespace reverie {
namespace {

/// A few channels would leave vector lanes idle, so loops run over stripes of several pixels, with
/// the coefficients repeated to match.
struct Stripes {
  explicit Stripes(const Tensor& input)
      : channels(input.size(1)), image(channels * input.size(2) * input.size(3)), length(channels) {
    while (length < 256 && image % (2 * length) == 0) length *= 2;
  }

  template <class Real>
  void repeat(const Real* each, Real* stripe) const {
    for (int64_t at = 0; at < length; at += channels) std::copy_n(each, channels, stripe + at);
  }

  template <class Real>
  void fold(Real* stripe, Real* each) const {
    for (int64_t half = length / 2; half >= channels; half /= 2) {
      for (int64_t i = 0; i < half; ++i) stripe[i] += stripe[half + i];
    }
    std::copy_n(stripe, channels, each);
  }

  int64_t channels;
  int64_t image;
  int64_t length;
};

/// Calls `visit(position, each, sums, next)` for every value of `input`. `each[k * next]` is the
/// value's entry in coefficients[k], and `sums[k * next]` its running entry in the k-th result,
/// which is [images, channels]. Sums are per image, so they do not depend on the thread count.
template <class Real, std::size_t Sums, std::size_t Coefficients, class Visit>
std::array<Tensor, Sums> sweep(const Tensor& input, std::array<Tensor, Coefficients> coefficients,
                               const Visit& visit) {
  const Stripes stripes(input);
  for (Tensor& each : coefficients) each = each.contiguous();
  std::array<Tensor, Sums> sums;
  for (Tensor& sum : sums) {
    sum = at::empty({input.size(0), stripes.channels}, c10::CppTypeToScalarType<Real>::value);
  }

  const int64_t grain = 1 + (at::internal::GRAIN_SIZE / stripes.image);
  at::parallel_for(0, input.size(0), grain, [&](int64_t begin, int64_t end) {
    const int64_t length = stripes.length;
    std::vector<Real> scratch((Coefficients + Sums) * length);
    Real* const repeated = scratch.data();
    Real* const running = repeated + (Coefficients * length);
    for (int64_t image = begin; image < end; ++image) {
      Real* stripe = repeated;
      for (const Tensor& each : coefficients) {
        const int64_t row = each.dim() == 2 ? image : 0;
        if (image == begin || row > 0) {
          stripes.repeat(each.const_data_ptr<Real>() + (row * stripes.channels), stripe);
        }
        stripe += length;
      }
      std::fill_n(running, Sums * length, Real(0));
      simd::run([=, first = image * stripes.image, last = (image + 1) * stripes.image] {
        const Visit local = visit;  // A copy that stores cannot alias stays in registers.
        const int64_t lanes = length;
        const Real* const in = repeated;
        Real* const out = running;
        for (int64_t start = first; start < last; start += lanes) {
#pragma omp simd
          for (int64_t i = 0; i < lanes; ++i) local(start + i, in + i, out + i, lanes);
        }
      });
      for (Tensor& sum : sums) {
        stripes.fold(stripe, sum.mutable_data_ptr<Real>() + (image * stripes.channels));
        stripe += length;
      }
    }
  });
  return sums;
}

}  // namespace

Moments channel_moments(const Tensor& input) {
  Moments moments;
  simd::for_type(input, [&]<class Value>(Value) {
    using Real = at::opmath_type<Value>;
    const Value* x = input.const_data_ptr<Value>();
    const auto [sum, squares] = sweep<Real, 2, 0>(
        input, {}, [x](int64_t at, const Real* /*unused*/, Real* sums, int64_t next) {
          const Real value = simd::load(x[at]);
          sums[0] += value;
          sums[next] += value * value;
        });
    const auto count = static_cast<double>(input.size(0) * input.size(2) * input.size(3));
    const Tensor mean = sum.sum(0, false, at::kDouble).div_(count);
    const Tensor variance = squares.sum(0, false, at::kDouble).div_(count).addcmul_(mean, mean, -1);
    moments = {mean.to(sum.dtype()), variance.clamp_min_(0).to(sum.dtype())};
  });
  return moments;
}

Tensor activate(const Tensor& input, const ChannelActivation& activation) {
  Tensor output = at::empty_like(input, at::MemoryFormat::ChannelsLast);
  simd::for_type(input, [&]<class Value>(Value) {
    using Real = at::opmath_type<Value>;
    const Value* x = input.const_data_ptr<Value>();
    Value* y = output.mutable_data_ptr<Value>();
    const auto slope = static_cast<Real>(activation.slope);
    sweep<Real, 0, 2>(input, {activation.scale, activation.offset},
                      [=](int64_t at, const Real* each, Real* /*unused*/, int64_t next) {
                        const Real linear = (simd::load(x[at]) * each[0]) + each[next];
                        simd::store(y[at], linear * (linear > 0 ? Real(1) : slope));
                      });
  });
  return output;
}

std::pair<Tensor, Tensor> activation_gradient_sums(const Tensor& input, const Tensor& d_output,
                                                   const ChannelActivation& activation,
                                                   const Tensor& centre) {
  std::array<Tensor, 2> result;
  simd::for_type(input, [&]<class Value>(Value) {
    using Real = at::opmath_type<Value>;
    const Value* x = input.const_data_ptr<Value>();
    const Value* dy = d_output.const_data_ptr<Value>();
    const auto slope = static_cast<Real>(activation.slope);
    result = sweep<Real, 2, 3>(input, {activation.scale, activation.offset, centre},
                               [=](int64_t at, const Real* each, Real* sums, int64_t next) {
                                 const Real value = simd::load(x[at]);
                                 const Real g = simd::load(dy[at]) *
                                                ((value * each[0]) + each[next] > 0 ? 1 : slope);
                                 sums[0] += g;
                                 sums[next] += g * (value - each[2 * next]);
                               });
  });
  return {result[0], result[1]};
}

Tensor activation_gradient(const Tensor& input, const Tensor& d_output,
                           const ChannelActivation& activation, const Tensor& linear,
                           const Tensor& constant) {
  Tensor d_input = at::empty_like(input, at::MemoryFormat::ChannelsLast);
  simd::for_type(input, [&]<class Value>(Value) {
    using Real = at::opmath_type<Value>;
    const Value* x = input.const_data_ptr<Value>();
    const Value* dy = d_output.const_data_ptr<Value>();
    Value* dx = d_input.mutable_data_ptr<Value>();
    const auto slope = static_cast<Real>(activation.slope);
    sweep<Real, 0, 4>(
        input, {activation.scale, activation.offset, linear, constant},
        [=](int64_t at, const Real* each, Real* /*unused*/, int64_t next) {
          const Real value = simd::load(x[at]);
          const Real g = simd::load(dy[at]) * ((value * each[0]) + each[next] > 0 ? 1 : slope);
          simd::store(dx[at], (g * each[0]) + (value * each[2 * next]) + each[3 * next]);
        });
  });
  return d_input;
}

}  // namespace reverie
