#include "train/adam.hpp"

#include <ATen/core/grad_mode.h>

#include "train/muon.hpp"

namespace reverie {
namespace {

constexpr double kBeta2 = 0.999;
constexpr double kEpsilon = 1e-8;

}  // namespace

Adam::Adam(const Slots& state, double beta1) : beta1_(beta1) {
  for (const Slot& slot : state) {
    if (!slot.trainable) continue;
    const Tensor& parameter = *slot.tensor;
    entries_.push_back({slot.name, parameter, at::zeros_like(parameter), at::zeros_like(parameter),
                        at::zeros({}, parameter.options().dtype(at::kFloat)), slot.rate_factor});
    rate_factors_.insert(slot.rate_factor);
    parameter.set_requires_grad(true);
  }
}

Adam::~Adam() {
  for (const Entry& entry : entries_) {
    entry.parameter.mutable_grad().reset();
    entry.parameter.set_requires_grad(false);
  }
}

void Adam::step_convolutions(double rate, at::ScalarType precision) {
  const at::NoGradGuard no_gradients;
  for (const Entry& entry : entries_) {
    if (entry.parameter.dim() != 4 || !entry.parameter.grad().defined()) continue;
    muon_step(entry.parameter, std::exchange(entry.parameter.mutable_grad(), Tensor()), entry.mean,
              rate, precision);
  }
}

void Adam::step(double rate) {
  const at::NoGradGuard no_gradients;
  for (const double factor : rate_factors_) step_group(rate, factor);
}

void Adam::step_group(double rate, double rate_factor) {
  std::vector<Tensor> parameters;
  std::vector<Tensor> gradients;
  std::vector<Tensor> means;
  std::vector<Tensor> squares;
  std::vector<Tensor> steps;
  for (const Entry& entry : entries_) {
    if (entry.rate_factor != rate_factor || !entry.parameter.grad().defined()) continue;
    parameters.push_back(entry.parameter);
    gradients.push_back(std::exchange(entry.parameter.mutable_grad(), Tensor()));
    means.push_back(entry.mean);
    squares.push_back(entry.square);
    steps.push_back(entry.steps);
  }
  if (parameters.empty()) return;
  at::_foreach_add_(steps, 1);
  at::_fused_adam_(parameters, gradients, means, squares, {}, steps, rate * rate_factor, beta1_,
                   kBeta2,
                   /*weight_decay=*/0, kEpsilon, /*amsgrad=*/false, /*maximize=*/false);
}

Slots Adam::slots() {
  Slots all;
  for (Entry& entry : entries_) {
    all.push_back({"adam.mean." + entry.name, &entry.mean});
    all.push_back({"adam.square." + entry.name, &entry.square});
    all.push_back({"adam.steps." + entry.name, &entry.steps});
  }
  return all;
}

}  // namespace reverie
