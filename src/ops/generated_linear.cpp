#include "ops/generated_linear.hpp"

#include <ATen/Parallel.h>
#include <ATen/native/CPUBlas.h>
#include <torch/csrc/autograd/custom_function.h>

#include "ops/simd.hpp"

namespace reverie {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr int64_t kTileImages = 32;

template <class Real>
struct WeightAndSlope {
  Real weight;
  Real slope;
};

template <WeightActivation Kind, class Real>
WeightAndSlope<Real> activated(Real z) {
  if constexpr (Kind == WeightActivation::gaussian) {
    const Real weight = simd::exp(-z * z);
    return {weight, -2 * z * weight};
  } else if constexpr (Kind == WeightActivation::sigmoid) {
    const Real weight = 1 / (1 + simd::exp(-z));
    return {weight, weight * (1 - weight)};
  } else {
    const Real weight = (2 / (1 + simd::exp(-2 * z))) - 1;
    return {weight, 1 - (weight * weight)};
  }
}

/// The loops over one image's row of a tile.
template <class Real>
struct RowKernels {
  /// Returns the activated z times x.
  Real (*apply)(const Real* z, const Real* x, int64_t size);
  /// Replaces z by its gradient, and adds x's gradient to d_x.
  void (*differentiate)(Real* z, const Real* x, Real d_output, Real* d_x, int64_t size);

  template <WeightActivation Kind>
  static RowKernels of() {
    return {[](const Real* z, const Real* x, int64_t size) {
              Real result = 0;
              simd::run([=, &result] {
                result = simd::sum<Real>(
                    size, [=](int64_t i) { return activated<Kind>(z[i]).weight * x[i]; });
              });
              return result;
            },
            [](Real* z, const Real* x, Real d_output, Real* d_x, int64_t size) {
              simd::run([=] {
                const Real gradient = d_output;
#pragma omp simd
                for (int64_t i = 0; i < size; ++i) {
                  const WeightAndSlope<Real> at = activated<Kind>(z[i]);
                  z[i] = gradient * x[i] * at.slope;
                  d_x[i] += gradient * at.weight;
                }
              });
            }};
  }

  static RowKernels of(WeightActivation kind) {
    if (kind == WeightActivation::gaussian) return of<WeightActivation::gaussian>();
    if (kind == WeightActivation::sigmoid) return of<WeightActivation::sigmoid>();
    return of<WeightActivation::tanh>();
  }
};

/// result = left x right, or += if `add`. Each has contiguous rows.
void multiply(const Tensor& result, const Tensor& left, const Tensor& right, bool add) {
  if (result.scalar_type() != at::kFloat) {
    result.addmm_(left, right, /*beta=*/add ? 1 : 0);
    return;
  }
  // oneDNN's small-matrix kernel: unlike BLAS, it does not first copy its operands.
  at::native::cpublas::brgemm(left.size(0), right.size(1), left.size(1), left.stride(0),
                              right.stride(0), result.stride(0), add, left.const_data_ptr<float>(),
                              right.const_data_ptr<float>(), result.mutable_data_ptr<float>(),
                              /*is_vnni=*/false);
}

/// result[r, k] += left[r] . right[k], for long rows. BLAS would first copy both operands, which
/// here costs more than the products.
template <int64_t Lanes, class Real>
void add_row_products(Real* result, const Tensor& left, const Tensor& right) {
  simd::run([result, a = left.const_data_ptr<Real>(), b = right.const_data_ptr<Real>(),
             rows = left.size(0), columns = right.size(0), size = left.size(1),
             stride = left.stride(0)] {
    constexpr int64_t kRows = 4;
    constexpr int64_t kColumns = 3;
    for (int64_t row = 0; row < rows; row += kRows) {
      for (int64_t column = 0; column < columns; column += kColumns) {
        // Past an edge, the last row is computed again and dropped.
        const auto x = [=](int64_t r) { return a + (std::min(row + r, rows - 1) * stride); };
        const auto y = [=](int64_t k) { return b + (std::min(column + k, columns - 1) * size); };
        using Vector [[gnu::vector_size(Lanes * sizeof(Real)), gnu::aligned(sizeof(Real))]] = Real;
        Vector sums[kRows * kColumns] =
            {};  // NOLINT(modernize-avoid-c-arrays): std::array drops the attributes.
        const int64_t whole = size - (size % Lanes);
        for (int64_t at = 0; at < whole; at += Lanes) {
#pragma GCC unroll 12
          for (int64_t i = 0; i < kRows * kColumns; ++i) {
            sums[i] += *reinterpret_cast<const Vector*>(x(i / kColumns) + at) *
                       *reinterpret_cast<const Vector*>(y(i % kColumns) + at);
          }
        }
#pragma GCC unroll 12
        for (int64_t i = 0; i < kRows * kColumns; ++i) {
          const int64_t r = i / kColumns;
          const int64_t k = i % kColumns;
          Real sum = 0;
#pragma omp simd reduction(+ : sum)
          for (int64_t lane = 0; lane < Lanes; ++lane) sum += sums[i][lane];
          for (int64_t at = whole; at < size; ++at) sum += x(r)[at] * y(k)[at];
          if (row + r < rows && column + k < columns)
            result[((row + r) * columns) + column + k] += sum;
        }
      }
    }
  });
}

/// Calls `visit(output, first, z)` with the z of one output for a few images from
/// `first` on. Threads share out the outputs.
template <class Visit>
void for_each_tile(const Tensor& code, const Tensor& generator, const Visit& visit) {
  const std::vector<Tensor> codes = code.split(kTileImages);
  at::parallel_for(0, generator.size(0), 1, [&](int64_t begin, int64_t end) {
    // Worker threads do not inherit the caller's grad mode.
    const at::AutoDispatchBelowADInplaceOrView no_autograd;
    // Each row starts a cache line.
    const int64_t size = generator.size(2);
    const Tensor tile =
        at::empty({kTileImages, (size + 15) / 16 * 16}, generator.options()).narrow(1, 0, size);
    for (int64_t output = begin; output < end; ++output) {
      const Tensor weights = generator[output];
      for (int64_t first = 0; const Tensor& rows : codes) {
        const Tensor z = tile.narrow(0, 0, rows.size(0));
        multiply(z, rows, weights, /*add=*/false);
        visit(output, first, z);
        first += rows.size(0);
      }
    }
  });
}

template <class Real>
Tensor tiled_forward(const Tensor& code, const Tensor& generator, const Tensor& input,
                     WeightActivation activation) {
  const auto kernels = RowKernels<Real>::of(activation);
  const int64_t size = input.size(1);
  // Transposed, so that two threads do not write to one cache line.
  const Tensor result = at::empty({generator.size(0), input.size(0)}, input.options());
  for_each_tile(code, generator, [&](int64_t output, int64_t first, const Tensor& z) {
    Real* y = result.mutable_data_ptr<Real>() + (output * input.size(0)) + first;
    for (int64_t row = 0; row < z.size(0); ++row) {
      y[row] = kernels.apply(z.const_data_ptr<Real>() + (row * z.stride(0)),
                             input.const_data_ptr<Real>() + ((first + row) * size), size);
    }
  });
  return result.t().contiguous();
}

template <class Real>
variable_list tiled_backward(const Tensor& code, const Tensor& generator, const Tensor& input,
                             WeightActivation activation, const Tensor& d_output) {
  const auto kernels = RowKernels<Real>::of(activation);
  const int64_t size = input.size(1);
  const Tensor d_generator = at::empty_like(generator);
  const Tensor d_codes =
      at::zeros({at::get_num_threads(), code.size(0), code.size(1)}, code.options());
  const Tensor d_inputs = at::zeros({at::get_num_threads(), input.size(0), size}, input.options());
  std::vector<Tensor> columns = code.split(kTileImages);
  for (Tensor& each : columns) each = each.t().clone(at::MemoryFormat::Contiguous);
  // Twelve sums must fit in the registers.
  const auto add_products =
      simd::level() == simd::Level::avx512 ? add_row_products<16, Real> : add_row_products<8, Real>;
  const auto dy = d_output.accessor<Real, 2>();
  for_each_tile(code, generator, [&](int64_t output, int64_t first, const Tensor& z) {
    const int64_t thread = at::get_thread_num();
    Real* d_x = d_inputs.mutable_data_ptr<Real>() + (thread * input.numel());
    for (int64_t row = 0; row < z.size(0); ++row) {
      const int64_t at = (first + row) * size;
      kernels.differentiate(z.mutable_data_ptr<Real>() + (row * z.stride(0)),
                            input.const_data_ptr<Real>() + at, dy[first + row][output], d_x + at,
                            size);
    }
    multiply(d_generator[output], columns[first / kTileImages], z, /*add=*/first > 0);
    add_products(
        d_codes.mutable_data_ptr<Real>() + (thread * code.numel()) + (first * code.size(1)), z,
        generator[output]);
  });
  return {d_codes.sum(0), d_generator, d_inputs.sum(0), Tensor()};
}

struct GeneratedLinear : torch::autograd::Function<GeneratedLinear> {
  static Tensor forward(AutogradContext* context, const Tensor& code, const Tensor& generator,
                        const Tensor& input, WeightActivation activation) {
    context->save_for_backward({code, generator, input});
    context->saved_data["activation"] = static_cast<int64_t>(activation);
    const auto run =
        input.scalar_type() == at::kDouble ? tiled_forward<double> : tiled_forward<float>;
    return run(code, generator, input, activation);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const auto activation =
        static_cast<WeightActivation>(context->saved_data["activation"].toInt());
    const auto run =
        saved[2].scalar_type() == at::kDouble ? tiled_backward<double> : tiled_backward<float>;
    return run(saved[0], saved[1], saved[2], activation, gradients[0]);
  }
};

}  // namespace

Tensor activate_weights(const Tensor& z, WeightActivation activation) {
  if (activation == WeightActivation::gaussian) return (-z.square()).exp();
  return activation == WeightActivation::sigmoid ? z.sigmoid() : z.tanh();
}

Tensor generated_linear_plain(const Tensor& code, const Tensor& generator, const Tensor& input,
                              WeightActivation activation) {
  const Tensor weights =
      activate_weights(code.expand({generator.size(0), -1, -1}).bmm(generator), activation);
  return (weights * input).sum(2).t();
}

Tensor generated_linear_fused(const Tensor& code, const Tensor& generator, const Tensor& input,
                              WeightActivation activation) {
  return GeneratedLinear::apply(code.contiguous(), generator.contiguous(), input.contiguous(),
                                activation);
}

}  // namespace reverie
