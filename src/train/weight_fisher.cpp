#include "train/weight_fisher.hpp"

#include <torch/csrc/autograd/autograd.h>

namespace reverie {
namespace {

constexpr int64_t kTileValues = 1 << 19;

/// Adds to the importance of one generated layer, and returns the gradient for the code.
Tensor add_layer(const Tensor& importance, const Tensor& layer, const Tensor& code,
                 WeightActivation activation, double clip, double weight) {
  Tensor d_code = at::zeros_like(code);
  const int64_t outputs = 1 + (kTileValues / (code.size(0) * layer.size(2)));
  for (int64_t first = 0; first < layer.size(0); first += outputs) {
    const Tensor part = layer.slice(0, first, first + outputs);
    const Tensor codes = code.expand({part.size(0), -1, -1});
    const Tensor z = codes.bmm(part).requires_grad_();
    const Tensor logs = activate_weights(z, activation).clamp(clip, 1 - clip).log();
    const Tensor d_z = torch::autograd::grad({logs.sum()}, {z})[0];
    importance.slice(0, first, first + outputs)
        .baddbmm_(codes.square().mT(), d_z.square(), 1, weight);
    d_code += d_z.bmm(part.mT()).sum(0);
  }
  return d_code;
}

}  // namespace

void add_weight_fisher(Importance& importance, WeightGenerator& generator, const Tensor& images,
                       double clip, double weight, const Engine& engine) {
  std::vector<Probe> probes;
  const Tensor code = generator.code(images, {.engine = engine, .probes = &probes});
  const auto through = [&](const std::string& name, const Tensor& layer) {
    return add_layer(importance.of(name), layer, code.detach(), generator.activation, clip, weight);
  };
  const Tensor d_code =
      through("generator.hidden", generator.hidden) + through("generator.output", generator.output);
  importance.add_gradients(generator.slots(), probes, (code * d_code).sum(), weight);
}

}  // namespace reverie
