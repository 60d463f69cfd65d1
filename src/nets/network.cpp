#include "nets/network.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

Slots slots_of(Weights& layer, const std::string& name) {
  return slots(layer, name);
}

Slots slots_of(BatchNorm& layer, const std::string& name) {
  return {{name + ".gain", &layer.gain, true},
          {name + ".shift", &layer.shift, true},
          {name + ".mean", &layer.running.mean},
          {name + ".variance", &layer.running.variance}};
}

Slots slots_of(ConditionalNorm& layer, const std::string& name) {
  return slots_of(layer.norm, name + ".norm") + slots(layer.gain, name + ".gain") +
         slots(layer.shift, name + ".shift");
}

Slots slots_of(Residual& layer, const std::string& name) {
  return slots(layer.main, name + ".main") + slots(layer.shortcut, name + ".shortcut");
}

Slots slots_of(Concat& layer, const std::string& name) {
  Slots all;
  for (std::size_t i = 0; i < layer.branches.size(); ++i) {
    all = std::move(all) + slots(layer.branches[i], fmt::format("{}.branch{}", name, i));
  }
  return all;
}

Slots slots_of(SelfAttention& layer, const std::string& name) {
  return slots(layer.query, name + ".query") + slots(layer.key, name + ".key") +
         slots(layer.value, name + ".value") + slots(layer.output, name + ".output") +
         Slots{{name + ".gate", &layer.gate, true}};
}

Slots slots_of(Views& layer, const std::string& name) {
  return slots(layer.body, name + ".body");
}

Slots slots_of(Conditioned& layer, const std::string& name) {
  return slots(layer.condition, name + ".condition") + slots(layer.body, name + ".body");
}

Slots slots_of(Generated& layer, const std::string& name) {
  return {{name + ".generator", &layer.generator, true}};
}

Slots slots_of(GaussianMixture& layer, const std::string& name) {
  return {{name + ".whitening", &layer.whitening}, {name + ".centres", &layer.centres}};
}

Slots slots_of(LogSum& layer, const std::string& name) {
  return {{name + ".inputs", &layer.inputs}};
}

Slots slots_of(Quadratic& layer, const std::string& name) {
  if (!layer.projections.weight.defined()) return slots(layer.linear, name);
  return slots(layer.linear, name) + slots(layer.projections, name + ".projections") +
         Slots{{name + ".widened", &layer.widened}};
}

Slots slots_of(RescaleChannels& layer, const std::string& name) {
  return {{name + ".scale", &layer.scale}, {name + ".shift", &layer.shift}};
}

Slots slots_of(PatchEmbedding& layer, const std::string& name) {
  return slots(layer.projection, name + ".projection") +
         Slots{{name + ".leading_tokens", &layer.leading_tokens, true},
               {name + ".positions", &layer.positions, true}};
}

Slots slots_of(LayerNorm& layer, const std::string& name) {
  return {{name + ".gain", &layer.gain, true}, {name + ".shift", &layer.shift, true}};
}

Slots slots_of(Attention& layer, const std::string& name) {
  return slots(layer.query_key_value, name + ".query_key_value") +
         slots(layer.output, name + ".output");
}

Slots slots_of(AttentionPool& layer, const std::string& name) {
  return Slots{{name + ".query", &layer.query, true}} +
         slots(layer.key_value, name + ".key_value") + slots(layer.output, name + ".output");
}

/// It is put together anew from tensors that its owner saves.
Slots slots_of(Gated& /*layer*/, const std::string& /*name*/) {
  return {};
}

/// What it holds is its owner's to save.
Slots slots_of(Custom& /*layer*/, const std::string& /*name*/) {
  return {};
}

/// A layer with a tensor cannot be copied bit by bit, so a new one without slots does not compile.
template <class Kind>
  requires std::is_trivially_copyable_v<Kind>
Slots slots_of(Kind& /*layer*/, const std::string& /*name*/) {
  return {};
}

}  // namespace

Tensor Gated::voters() const {
  std::vector<int64_t> all;
  for (int64_t i = 0; i < std::ssize(classes); ++i) all.insert(all.end(), classes[i].size(0), i);
  return index_tensor(all);
}

Tensor GridPool::shares(int64_t height, int64_t width) const {
  const auto along = [&](int64_t size) {
    if (blur == 0) return at::adaptive_avg_pool1d(at::eye(size), side).t().contiguous();
    const Tensor places = (at::arange(size) + 0.5) * side / size;
    const Tensor gaps = places - (at::arange(side) + 0.5).unsqueeze(1);
    return ((gaps / blur).square() / -2).softmax(1);
  };
  return at::kron(along(height), along(width));
}

Network operator+(Network first, const Network& second) {
  first.layers.insert(first.layers.end(), second.layers.begin(), second.layers.end());
  return first;
}

Slots slots(Weights& layer, const std::string& name) {
  Slots all = {{name + ".weight", &layer.weight, true}};
  if (layer.bias.defined()) all.push_back({name + ".bias", &layer.bias, true});
  if (layer.singular.defined()) all.push_back({name + ".singular", &layer.singular});
  return all;
}

Slots slots(Network& network, const std::string& name) {
  Slots all;
  for (std::size_t i = 0; i < network.layers.size(); ++i) {
    const std::string place = fmt::format("{}.{}", name, i);
    const Slots own =
        std::visit([&](auto& layer) { return slots_of(layer, place); }, network.layers[i].kind);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

Tensor to_input(const Tensor& pixels) {
  if (pixels.size(3) == sizeof(float)) return pixels.contiguous().view(at::kFloat).flatten(1);
  return pixels.to(at::kFloat).div_(127.5).sub_(1).permute({0, 3, 1, 2});
}

Tensor to_pixels(const Tensor& input) {
  const Tensor levels = (input.permute({0, 2, 3, 1}).to(at::kFloat) + 1) * 127.5;
  return levels.round().clamp(0, 255).to(at::kByte).contiguous();
}

}  // namespace reverie
