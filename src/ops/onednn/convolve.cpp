#include <torch/csrc/autograd/custom_function.h>

#include "ops/onednn/plans.hpp"

namespace reverie {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

struct Saved : torch::CustomClassHolder {
  Saved(const onednn::Geometry& sizes, Convolution convolution)
      : geometry(sizes), how(std::move(convolution)) {}

  onednn::Geometry geometry;
  Convolution how;
};

bool is_trained(const Convolution& how) {
  return how.weight.requires_grad() || (how.bias.defined() && how.bias.requires_grad());
}

Tensor run(const Tensor& input, const Convolution& how) {
  const auto geometry = onednn::Geometry::of(input, how);
  return how.transposed ? onednn::source_gradient(geometry, input, how)
                        : onednn::target(geometry, input, how);
}

struct Convolve : torch::autograd::Function<Convolve> {
  // The weight and the bias come twice because autograd tracks only direct arguments.
  static Tensor forward(AutogradContext* context, const Tensor& input, const Tensor& /*weight*/,
                        const std::optional<Tensor>& /*bias*/, const Convolution& how) {
    context->save_for_backward({is_trained(how) ? input : Tensor()});
    context->saved_data["how"] = c10::IValue::make_capsule(
        c10::make_intrusive<Saved>(onednn::Geometry::of(input, how), how));
    return run(input, how);
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const auto saved =
        c10::static_intrusive_pointer_cast<Saved>(context->saved_data["how"].toCapsule());
    const Tensor d_output = gradients[0].contiguous(at::MemoryFormat::ChannelsLast);
    Convolution how = saved->how;
    variable_list results(4);
    if (is_trained(how)) {
      const Tensor input = context->get_saved_variables()[0];
      std::tie(results[1], results[2]) =
          onednn::weight_gradients(saved->geometry, how.transposed ? d_output : input,
                                   how.transposed ? input : d_output, how);
    }
    if (context->needs_input_grad(0)) {
      how.bias.reset();
      results[0] = (how.transposed ? onednn::target : onednn::source_gradient)(saved->geometry,
                                                                               d_output, how);
    }
    return results;
  }
};

}  // namespace

std::shared_ptr<PackedWeights> new_packed_weights() {
  return std::make_shared<PackedWeights>();
}

Tensor convolve_fused(const Tensor& input, const Convolution& how) {
  if (!onednn::supports(input.scalar_type()) || (how.transposed && how.bias.defined()))
    return convolve_plain(input, how);
  const Tensor map = input.contiguous(at::MemoryFormat::ChannelsLast);
  const bool recorded = at::GradMode::is_enabled() && (input.requires_grad() || is_trained(how));
  if (!recorded && !how.transposed) return run(map, how);
  Convolution linear = how;
  linear.slope = 1;
  linear.gelu = false;
  const std::optional<Tensor> bias = how.bias.defined() ? std::optional(how.bias) : std::nullopt;
  return activated(Convolve::apply(map, how.weight, bias, linear), how);
}

}  // namespace reverie
