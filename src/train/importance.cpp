#include "train/importance.hpp"

#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

namespace reverie {
namespace {

Tensor sized(const Tensor& values, GradientSize size) {
  return size == GradientSize::square ? values.square() : values.abs();
}

/// The sum over images of the size of the gradient of a dense or convolutional weight.
Tensor weight_gradient(const Tensor& weight, const Tensor& input, const Tensor& d_output,
                       GradientSize size) {
  if (weight.dim() == 2) return sized(d_output, size).t().mm(sized(input, size));
  const int64_t side = weight.size(2);
  const Tensor patches = at::im2col(input, {side, side}, {1, 1}, {side / 2, side / 2}, {1, 1});
  return sized(d_output.flatten(2).bmm(patches.mT()), size).sum(0).view_as(weight);
}

}  // namespace

void Importance::cover(const Slots& parameters) {
  for (const Slot& slot : parameters) {
    if (!slot.trainable) continue;
    Tensor& value = values_[slot.name];
    if (!value.defined()) value = at::zeros_like(*slot.tensor);
    pad_rows(value, slot.tensor->size(0));
  }
}

void Importance::add_gradients(const Slots& parameters, const std::vector<Probe>& probes,
                               const Tensor& objective, double weight, GradientSize size) {
  const auto add = [&](const Tensor& parameter, const Tensor& sizes) {
    const auto slot = std::ranges::find_if(
        parameters, [&](const Slot& each) { return each.tensor->is_same(parameter); });
    of(slot->name).add_(sizes, weight);
  };
  std::vector<Tensor> outputs;
  outputs.reserve(probes.size());
  for (const Probe& probe : probes) outputs.push_back(probe.output);
  const std::vector<Tensor> gradients = torch::autograd::grad({objective}, outputs);

  for (std::size_t i = 0; i < probes.size(); ++i) {
    const Probe& probe = probes[i];
    const Tensor gradient = gradients[i].to(at::kFloat);
    if (probe.weight.defined()) {
      add(probe.weight,
          weight_gradient(probe.weight, probe.input.detach().to(at::kFloat), gradient, size));
    }
    if (probe.bias.defined()) {
      add(probe.bias, sized(gradient.dim() == 4 ? gradient.sum({2, 3}) : gradient, size).sum(0));
    }
  }
}

Tensor Importance::mean() const {
  std::vector<Tensor> sums;
  int64_t count = 0;
  for (const auto& [name, value] : values_) {
    sums.push_back(value.sum());
    count += value.numel();
  }
  return at::stack(sums).sum() / count;
}

Slots Importance::slots() {
  Slots all;
  for (auto& [name, value] : values_) all.push_back({"importance." + name, &value});
  return only_for_learning(all);
}

Tensor fisher_objective(const Tensor& logits, Random random) {
  // The random signs cancel the products of different classes' gradients.
  const Tensor signs = ((2 * random.integers(logits.sizes(), 2)) - 1).to(logits.options());
  const Tensor log_probabilities = logits.log_softmax(1);
  return (signs * (log_probabilities.detach() / 2).exp() * log_probabilities).sum();
}

}  // namespace reverie
