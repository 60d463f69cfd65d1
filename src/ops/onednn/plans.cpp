#include "ops/onednn/plans.hpp"

#include <ATen/Parallel.h>

#include <algorithm>

#include "ops/onednn/kernel.hpp"

namespace reverie::onednn {
namespace {

/// A kernel, and the copy between our weights and its own layout of them.
struct Plan {
  Kernel kernel;
  Layout weights;
  Kernel reorder;
};

/// A geometry in oneDNN's terms.
struct Layouts {
  Layouts(const Geometry& geometry, const Convolution& how)
      : source(map(geometry.source, geometry.type)),
        target(map(geometry.target, geometry.type)),
        weights(how.weight.sizes().vec(), type_of(geometry.type), Tag::any),
        bias(how.bias.defined() ? layout_of(how.bias) : Layout()),
        strides(2, geometry.stride),
        padding(2, geometry.padding) {}

  static Layout map(const std::array<int64_t, 4>& sizes, at::ScalarType type) {
    return {{sizes.begin(), sizes.end()}, type_of(type), Tag::nhwc};
  }

  dnnl::convolution_forward::primitive_desc forward(
      const dnnl::primitive_attr& with = attributes()) const {
    return {processor(),
            dnnl::prop_kind::forward_training,
            dnnl::algorithm::convolution_direct,
            source,
            weights,
            bias,
            target,
            strides,
            padding,
            padding,
            with};
  }

  Layout source;
  Layout target;
  Layout weights;
  Layout bias;
  dnnl::memory::dims strides;
  dnnl::memory::dims padding;
};

/// Each caller's lambda has a type of its own, and so a cache of its own.
template <class Make>
const Plan& cached(const Geometry& geometry, const Convolution& how, const Make& make) {
  const auto strides = how.weight.strides();
  auto key = std::tuple(geometry, std::array{strides[0], strides[1], strides[2], strides[3]},
                        how.weight.scalar_type(), how.bias.defined() ? how.bias.element_size() : 0,
                        how.slope, how.gelu, at::get_num_threads());
  thread_local std::map<decltype(key), Plan> plans;
  if (const auto found = plans.find(key); found != plans.end()) return found->second;
  if (plans.size() >= kMostPlans) plans.clear();
  return plans.emplace(std::move(key), make(Layouts(geometry, how))).first->second;
}

Tensor weights_for(const Plan& plan, const Convolution& how) {
  const auto pack = [&] {
    Tensor packed = room_for(plan.weights);
    plan.reorder.run({{DNNL_ARG_FROM, &how.weight}, {DNNL_ARG_TO, &packed}});
    return packed;
  };
  if (!how.packed) return pack();
  const std::scoped_lock lock(how.packed->lock);
  auto& layouts = how.packed->layouts;
  const auto found =
      std::ranges::find_if(layouts, [&](const auto& each) { return each.first == plan.weights; });
  return found != layouts.end() ? found->second : layouts.emplace_back(plan.weights, pack()).second;
}

Tensor new_map(at::IntArrayRef sizes, at::ScalarType type) {
  return at::empty(sizes, type, at::MemoryFormat::ChannelsLast);
}

}  // namespace

Geometry Geometry::of(const Tensor& input, const Convolution& how) {
  const int64_t side = how.weight.size(2);
  const auto along = [&](int64_t axis) {
    return how.transposed ? ((input.size(axis) - 1) * how.stride) + side - (2 * how.padding)
                          : ((input.size(axis) + (2 * how.padding) - side) / how.stride) + 1;
  };
  TORCH_CHECK(input.size(1) == how.weight.size(how.transposed ? 0 : 1), "convolution: weights of ",
              how.weight.sizes(), " do not fit a map of ", input.sizes());
  const std::array given = {input.size(0), input.size(1), input.size(2), input.size(3)};
  const std::array result = {input.size(0), how.weight.size(how.transposed ? 1 : 0), along(2),
                             along(3)};
  return {how.transposed ? result : given,
          how.transposed ? given : result,
          side,
          how.stride,
          how.padding,
          input.scalar_type()};
}

bool supports(at::ScalarType type) {
  return type == at::kFloat || (type == at::kBFloat16 && has(dnnl::cpu_isa::avx512_core));
}

Tensor target(const Geometry& geometry, const Tensor& source, const Convolution& how) {
  const Plan& plan = cached(geometry, how, [&](const Layouts& layouts) -> Plan {
    dnnl::post_ops after;
    if (how.gelu) after.append_eltwise(dnnl::algorithm::eltwise_gelu_erf, 0, 0);
    if (how.slope != 1)
      after.append_eltwise(dnnl::algorithm::eltwise_relu, static_cast<float>(how.slope), 0);
    dnnl::primitive_attr with = attributes();
    with.set_post_ops(after);
    const auto made = layouts.forward(with);
    return {{made, {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_BIAS, DNNL_ARG_DST}},
            made.weights_desc(),
            reorder(layout_of(how.weight), made.weights_desc())};
  });
  const Tensor weights = weights_for(plan, how);
  Tensor result = new_map(geometry.target, geometry.type);
  plan.kernel.run({{DNNL_ARG_SRC, &source},
                   {DNNL_ARG_WEIGHTS, &weights},
                   {DNNL_ARG_BIAS, &how.bias},
                   {DNNL_ARG_DST, &result}});
  return result;
}

Tensor source_gradient(const Geometry& geometry, const Tensor& d_target, const Convolution& how) {
  const Plan& plan = cached(geometry, how, [&](const Layouts& layouts) -> Plan {
    const dnnl::convolution_backward_data::primitive_desc made(
        processor(), dnnl::algorithm::convolution_direct, layouts.source, layouts.weights,
        layouts.target, layouts.strides, layouts.padding, layouts.padding, layouts.forward(),
        attributes());
    return {{made, {DNNL_ARG_DIFF_DST, DNNL_ARG_WEIGHTS, DNNL_ARG_DIFF_SRC}},
            made.weights_desc(),
            reorder(layout_of(how.weight), made.weights_desc())};
  });
  const Tensor weights = weights_for(plan, how);
  Tensor result = new_map(geometry.source, geometry.type);
  plan.kernel.run(
      {{DNNL_ARG_DIFF_DST, &d_target}, {DNNL_ARG_WEIGHTS, &weights}, {DNNL_ARG_DIFF_SRC, &result}});
  return result;
}

std::pair<Tensor, Tensor> weight_gradients(const Geometry& geometry, const Tensor& source,
                                           const Tensor& d_target, const Convolution& how) {
  const Tensor d_weight = at::empty_like(how.weight);
  const Tensor d_bias = how.bias.defined() ? at::empty_like(how.bias) : Tensor();
  const Plan& plan = cached(geometry, how, [&](const Layouts& layouts) -> Plan {
    const Layout wide(how.weight.sizes().vec(), Type::f32, Tag::any);
    const dnnl::convolution_backward_weights::primitive_desc made(
        processor(), dnnl::algorithm::convolution_direct, layouts.source, wide, layouts.bias,
        layouts.target, layouts.strides, layouts.padding, layouts.padding, layouts.forward(),
        attributes());
    return {{made, {DNNL_ARG_SRC, DNNL_ARG_DIFF_DST, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_BIAS}},
            made.diff_weights_desc(),
            reorder(made.diff_weights_desc(), layout_of(d_weight))};
  });
  const Tensor blocked = room_for(plan.weights);
  plan.kernel.run({{DNNL_ARG_SRC, &source},
                   {DNNL_ARG_DIFF_DST, &d_target},
                   {DNNL_ARG_DIFF_WEIGHTS, &blocked},
                   {DNNL_ARG_DIFF_BIAS, &d_bias}});
  plan.reorder.run({{DNNL_ARG_FROM, &blocked}, {DNNL_ARG_TO, &d_weight}});
  return {d_weight, d_bias};
}

}  // namespace reverie::onednn
