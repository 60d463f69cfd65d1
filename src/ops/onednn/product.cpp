#include "ops/onednn/product.hpp"

#include <algorithm>

namespace reverie::onednn {
namespace {

dnnl::matmul::primitive_desc plan_of(const Layout& left, const Layout& right,
                                     const Layout& result) {
  return {processor(), left, right, result, attributes()};
}

}  // namespace

Factor Factor::packed(const Tensor& matrix, int64_t rows) {
  const Layout best = plan_of({{rows, matrix.size(0)}, Type::u8, Tag::ab},
                              {matrix.sizes().vec(), Type::s8, Tag::any},
                              {{rows, matrix.size(1)}, Type::s32, Tag::ab})
                          .weights_desc();
  const Tensor values = room_for(best);
  reorder(layout_of(matrix), best).run({{DNNL_ARG_FROM, &matrix}, {DNNL_ARG_TO, &values}});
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
    found = plans.insert(plans.begin(), {rows,
                                         right.layout,
                                         {plan_of(layout_of(left), right.layout, layout_of(result)),
                                          {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST}}});
  }
  found->kernel.run(
      {{DNNL_ARG_SRC, &left}, {DNNL_ARG_WEIGHTS, &right.values}, {DNNL_ARG_DST, &result}});
}

}  // namespace reverie::onednn
