#include "ops/elastic_pull.hpp"

#include <ATen/Parallel.h>

#include "ops/simd.hpp"

namespace reverie {
namespace {

constexpr int64_t kLeastValuesOfAThread = 1 << 15;

}  // namespace

void add_pull_plain(const Tensor& gradient, const ElasticPull& pull) {
  gradient.addcmul_(pull.importance, (pull.value - pull.anchor).mul_(pull.strength));
}

void add_pull_fused(const Tensor& gradient, const ElasticPull& pull) {
  for (const Tensor& each : {gradient, pull.value, pull.anchor, pull.importance}) {
    if (!each.is_non_overlapping_and_dense() || each.strides() != gradient.strides() ||
        each.sizes() != gradient.sizes())
      return add_pull_plain(gradient, pull);
  }
  const auto strength = pull.strength.item<float>();
  at::parallel_for(0, gradient.numel(), kLeastValuesOfAThread, [&](int64_t begin, int64_t end) {
    simd::run([=, sum = gradient.mutable_data_ptr<float>(),
               value = pull.value.const_data_ptr<float>(),
               anchor = pull.anchor.const_data_ptr<float>(),
               importance = pull.importance.const_data_ptr<float>()] {
      const float factor = strength;
#pragma omp simd
      for (int64_t i = begin; i < end; ++i)
        sum[i] += importance[i] * ((value[i] - anchor[i]) * factor);
    });
  });
}

}  // namespace reverie
