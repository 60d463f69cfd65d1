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

struct Plan {
  std::array<int64_t, 3> rows;
  Layout right;
  Layout wanted;  ///< Of the right-hand side, by the kernel.
  Kernel kernel;
  Kernel repack;  ///< If those two differ.
};

/// Another number of rows may want another layout. Held to ours, oneDNN would take reference code.
Plan plan_for(const std::array<int64_t, 3>& rows, const Tensor& left, const Layout& right,
              const Tensor& result) {
  const auto arguments = {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST};
  if (left.scalar_type() != at::kByte) {
    const dnnl::matmul::primitive_desc made(processor(), layout_of(left), right, layout_of(result),
                                            attributes());
    return {rows, right, right, {made, arguments}, {}};
  }
  const auto made = int8_plan(left.size(0), {right.get_dims(), Type::s8, Tag::any});
  const Layout wanted = made.weights_desc();
  return {
      rows, right, wanted, {made, arguments}, wanted == right ? Kernel() : reorder(right, wanted)};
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
  thread_local std::vector<Plan> plans;
  const std::array rows = {left.size(0), left.stride(0), result.stride(0)};
  auto found = std::ranges::find_if(
      plans, [&](const Plan& each) { return each.rows == rows && each.right == right.layout; });
  if (found == plans.end()) {
    if (plans.size() >= kMostPlans) plans.clear();
    found = plans.insert(plans.begin(), plan_for(rows, left, right.layout, result));
  }
  Tensor values = right.values;
  if (found->wanted != right.layout) {
    values = room_for(found->wanted);
    found->repack.run({{DNNL_ARG_FROM, &right.values}, {DNNL_ARG_TO, &values}});
  }
  found->kernel.run({{DNNL_ARG_SRC, &left}, {DNNL_ARG_WEIGHTS, &values}, {DNNL_ARG_DST, &result}});
}

}  // namespace reverie::onednn
