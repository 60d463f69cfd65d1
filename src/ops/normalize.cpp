#include "ops/normalize.hpp"

#include <torch/csrc/autograd/custom_function.h>

#include "ops/channel_kernels.hpp"

namespace reverie {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

double values_per_channel(const Tensor& input) {
  return static_cast<double>(input.size(0) * input.size(2) * input.size(3));
}

struct FusedNormalize : torch::autograd::Function<FusedNormalize> {
  // `gain` and `shift` come twice because autograd tracks only direct arguments.
  static variable_list forward(AutogradContext* context, const Tensor& input, const Tensor& gain,
                               const Tensor& shift, const Normalization& how) {
    const bool measured = !how.fixed || how.measure;
    const Moments batch =
        measured ? channel_moments(input)
                 : Moments{at::empty({0}, gain.options()), at::empty({0}, gain.options())};
    const Moments& used = how.fixed ? *how.fixed : batch;
    const Tensor inverse_deviation = (used.variance + kNormEpsilon).rsqrt_();
    const Tensor scale = gain * inverse_deviation;
    const Tensor offset = at::addcmul(shift, scale, used.mean, -1);

    context->save_for_backward({input, scale, offset, inverse_deviation, used.mean, batch.mean});
    context->saved_data["slope"] = how.slope;
    context->saved_data["fixed"] = how.fixed.has_value();
    return {activate(input, {scale, offset, how.slope}), batch.mean, batch.variance};
  }

  static variable_list backward(AutogradContext* context, const variable_list& gradients) {
    const variable_list saved = context->get_saved_variables();
    const Tensor& input = saved[0];
    const ChannelActivation activation{saved[1], saved[2], context->saved_data["slope"].toDouble()};
    const Tensor& inverse_deviation = saved[3];
    const Tensor& used_mean = saved[4];
    const Tensor& batch_mean = saved[5];
    const bool fixed = context->saved_data["fixed"].toBool();
    const Tensor d_output = gradients[0].contiguous(at::MemoryFormat::ChannelsLast);
    Tensor d_mean = gradients[1];
    Tensor d_variance = gradients[2];

    Tensor d_gain;
    Tensor d_shift;
    if (!fixed || context->needs_input_grad(1) || context->needs_input_grad(2)) {
      const auto [sum, product] = activation_gradient_sums(input, d_output, activation, used_mean);
      d_shift = sum.sum_to_size(activation.scale.sizes());
      d_gain = product.sum_to_size(activation.scale.sizes()) * inverse_deviation;
      if (!fixed) {
        d_mean = d_mean - (activation.scale * sum).sum(0);
        d_variance = at::addcmul(d_variance, (activation.scale * product).sum(0),
                                 inverse_deviation.square(), -0.5);
      }
    }

    // The moments add a term that is linear in the input.
    Tensor linear = at::zeros_like(inverse_deviation);
    Tensor constant = linear;
    if (batch_mean.numel() > 0) {
      linear = d_variance * (2 / values_per_channel(input));
      constant = at::addcmul(d_mean / values_per_channel(input), linear, batch_mean, -1);
    }
    return {activation_gradient(input, d_output, activation, linear, constant), d_gain, d_shift,
            Tensor()};
  }
};

}  // namespace

Normalized normalize_plain(const Tensor& input, const Normalization& how) {
  const Tensor wide = input.to(how.gain.scalar_type());
  Moments batch;
  if (!how.fixed || how.measure) {
    std::tie(batch.variance, batch.mean) = at::var_mean(wide, {0, 2, 3}, /*unbiased=*/false);
  }
  const Moments& used = how.fixed ? *how.fixed : batch;
  const Tensor scale = how.gain * (used.variance + kNormEpsilon).rsqrt();
  const Tensor offset = how.shift - scale * used.mean;
  const auto spread = [&](const Tensor& each) { return each.view({-1, input.size(1), 1, 1}); };
  const Tensor output = at::leaky_relu(wide * spread(scale) + spread(offset), how.slope);
  return {output.to(input.scalar_type()), batch};
}

Normalized normalize_fused(const Tensor& input, const Normalization& how) {
  const variable_list results = FusedNormalize::apply(
      input.contiguous(at::MemoryFormat::ChannelsLast), how.gain, how.shift, how);
  if (results[1].numel() == 0) return {results[0], {}};
  return {results[0], {results[1], results[2]}};
}

}  // namespace reverie
