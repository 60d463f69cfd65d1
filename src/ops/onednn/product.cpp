#include "ops/onednn/product.hpp"

#include <algorithm>

namespace reverie::onednn {
namespace {

/// With AVX2 alone, a product of bytes is a 1x1 convolution. A matmul would go to oneDNN's GEMM,
/// whose kernels are never set up in a process that also has LibTorch's own copy of oneDNN.
/// Elsewhere a convolution would want another layout of its weights for another number of rows.
bool has_int8_matmul() {
  return has_vnni() || has(dnnl::cpu_isa::avx512_core);
}

dnnl::primitive_desc plan_for(const Layout& left, const Layout& right, const Layout& result) {
  if (left.get_data_type() != Type::u8 || has_int8_matmul())
    return dnnl::matmul::primitive_desc(processor(), left, right, result, attributes());
  const auto as_map = [](const Layout& matrix) {
    const dnnl::memory::dims sizes = matrix.get_dims();
    return Layout({1, sizes[1], 1, sizes[0]}, matrix.get_data_type(), Tag::nhwc);
  };
  return dnnl::convolution_forward::primitive_desc(
      processor(), dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
      as_map(left), right, as_map(result), {1, 1}, {0, 0}, {0, 0}, attributes());
}

struct Plan {
  std::array<int64_t, 3> rows;
  Layout right;
  Kernel kernel;
};

}  // namespace

Factor Factor::packed(const Tensor& weight, int64_t rows) {
  const Tensor plain = has_int8_matmul() ? weight.t() : weight.unsqueeze(2).unsqueeze(3);
  const Layout best = plan_for({{rows, weight.size(1)}, Type::u8, Tag::ab},
                               {plain.sizes().vec(), Type::s8, Tag::any},
                               {{rows, weight.size(0)}, Type::s32, Tag::ab})
                          .weights_desc();
  const Tensor values = room_for(best);
  reorder(layout_of(plain), best).run({{DNNL_ARG_FROM, &plain}, {DNNL_ARG_TO, &values}});
  return {values, best};
}

void multiply(const Tensor& left, const Factor& right, const Tensor& result) {
  thread_local std::vector<Plan> plans;
  const std::array rows = {left.size(0), left.stride(0), result.stride(0)};
  auto found = std::ranges::find_if(
      plans, [&](const Plan& each) { return each.rows == rows && each.right == right.layout; });
  if (found == plans.end()) {
    if (plans.size() >= kMostPlans) plans.clear();
    const Kernel kernel(plan_for(layout_of(left), right.layout, layout_of(result)),
                        {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST});
    found = plans.insert(plans.begin(), {rows, right.layout, kernel});
  }
  found->kernel.run(
      {{DNNL_ARG_SRC, &left}, {DNNL_ARG_WEIGHTS, &right.values}, {DNNL_ARG_DST, &result}});
}

}  // namespace reverie::onednn
