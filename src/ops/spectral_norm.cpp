#include "ops/spectral_norm.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include <span>

#include "ops/simd.hpp"

namespace reverie {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

constexpr double kLeastNorm = 1e-12;

Tensor unit(const Tensor& vector) {
  return vector / vector.norm().clamp_min(kLeastNorm);
}

float dot(const float* left, const float* right, int64_t size) {
  return simd::sum<float>(size, [=](int64_t i) { return left[i] * right[i]; });
}

void scale_to_unit(const float* from, float* to, int64_t size) {
  const float norm = std::max(std::sqrt(dot(from, from, size)), static_cast<float>(kLeastNorm));
  for (int64_t i = 0; i < size; ++i) to[i] = from[i] / norm;
}

struct SpectralNorm : torch::autograd::Function<SpectralNorm> {
  static Tensor forward(AutogradContext* context, const Tensor& weight, const Tensor& left,
                        bool update) {
    const int64_t rows = weight.size(0);
    const int64_t columns = weight.numel() / rows;
    const Tensor vectors = at::zeros({rows + columns});
    float singular = 0;
    simd::run([&singular, rows, columns, update, w = weight.const_data_ptr<float>(),
               kept = left.mutable_data_ptr<float>(), u = vectors.mutable_data_ptr<float>()] {
      float* v = u + rows;
      for (int64_t row = 0; row < rows; ++row) {
        const float factor = kept[row];
#pragma omp simd
        for (int64_t i = 0; i < columns; ++i) v[i] += factor * w[(row * columns) + i];
      }
      scale_to_unit(v, v, columns);
      for (int64_t row = 0; row < rows; ++row) u[row] = dot(w + (row * columns), v, columns);
      if (update) scale_to_unit(u, kept, rows);
      singular = dot(kept, u, rows);
      std::copy_n(kept, rows, u);
    });
    Tensor result = weight * (1 / singular);
    context->save_for_backward({result, vectors});
    context->saved_data["singular"] = singular;
    return result;
  }

  /// (g - (g . result) u v') / singular
  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor gradient = gradients[0].contiguous();
    const Tensor d_weight = at::empty_like(gradient);
    const int64_t rows = gradient.size(0);
    simd::run([rows, columns = gradient.numel() / rows, g = gradient.const_data_ptr<float>(),
               result = saved[0].const_data_ptr<float>(), u = saved[1].const_data_ptr<float>(),
               out = d_weight.mutable_data_ptr<float>(),
               inverse = static_cast<float>(1 / context->saved_data["singular"].toDouble())] {
      const float along = dot(g, result, rows * columns);
      for (int64_t row = 0, at = 0; row < rows; ++row, at += columns) {
        const float factor = along * u[row];
#pragma omp simd
        for (int64_t i = 0; i < columns; ++i)
          out[at + i] = (g[at + i] - (factor * u[rows + i])) * inverse;
      }
    });
    return {d_weight, Tensor(), Tensor()};
  }
};

}  // namespace

Tensor spectral_norm_plain(const Tensor& weight, const Tensor& left, bool update) {
  const Tensor matrix = weight.flatten(1);
  const Tensor constant = matrix.detach();
  const Tensor right = unit(constant.t().mv(left));
  if (update) left.copy_(unit(constant.mv(right)));
  return weight / left.clone().dot(matrix.mv(right));
}

Tensor spectral_norm_fused(const Tensor& weight, const Tensor& left, bool update) {
  return SpectralNorm::apply(weight.contiguous(), left, update);
}

}  // namespace reverie
