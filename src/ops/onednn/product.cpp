#include "ops/onednn/product.hpp"

#include <algorithm>

namespace reverie::onednn {
namespace {

/// In int8 it is a 1x1 convolution. Without VNNI a matmul would go to oneDNN's GEMM, whose kernels
/// are never set up in a process that also has LibTorch's own copy of oneDNN.
dnnl::convolution_forward::primitive_desc int8_plan(int64_t rows, const Layout& weights) {
  const dnnl::memory::dims sizes = weights.get_dims();
  return {processor(),
          dnnl::prop_kind::forward_inference,
          dnnl::algorithm::convolution_direct,
          {{1, sizes[1], 1, rows}, Type::u8, Tag::nhwc},
          weights,
          {{1, sizes[0], 1, rows}, Type::s32, Tag::nhwc},
          {1, 1},
          {0, 0},
          {0, 0},
          attributes()};
}

Kernel kernel_for(const Tensor& left, const Layout& right, const Tensor& result) {
  const auto arguments = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  if (left.scalar_type() == at::kByte) return {int8_plan(left.size(0), right), arguments};
  return {dnnl::matmul::primitive_desc(processor(), layout_of(left), right, layout_of(result),
                                       attributes()),
          arguments};
}

}  // namespace

Factor Factor::packed(const Tensor& weight, int64_t rows) {
  const Tensor kernel = weight.unsqueeze(2).unsqueeze(3);
  const Layout best = int8_plan(rows, {kernel.sizes().vec(), Type::s8, Tag::any}).weights_desc();
  const Tensor values = room_for(best);
  reorder(layout_of(kernel), best).run({{DNNL_ARG_FROM, &kernel}, {DNNL_ARG_TO, &values}});
  return {values, best};
}

void multiply(const Tensor& left, const Factor& right, const Tensor& result) {
  struct Plan {
    std::array<int64_t, 3> rows;
    Layout right;
    Kernel kernel;
  };
  thread_local std::vector<Plan> plans;
  const std::array rows = {left.size(0), left.stride(0), result.stride(0)};
  auto found = std::ranges::find_if(
      plans, [&](const Plan& each) { return each.rows == rows && each.right == right.layout; });
  if (found == plans.end()) {
    if (plans.size() >= kMostPlans) plans.clear();
    found =
        plans.insert(plans.begin(), {rows, right.layout, kernel_for(left, right.layout, result)});
  }
  found->kernel.run(
      {{DNNL_ARG_SRC, &left}, {DNNL_ARG_WEIGHTS, &right.values}, {DNNL_ARG_DST, &result}});
}

}  // namespace reverie::onednn
