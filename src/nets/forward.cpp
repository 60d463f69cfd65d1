#include "nets/network.hpp"
#include "ops/resample.hpp"

namespace reverie {
namespace {

constexpr double kNormMomentum = 0.1;
constexpr double kRootOffset = 1e-3;  // Keeps the square root's gradient finite at zero.

Tensor unit(const Tensor& vector) {
  return vector / vector.norm().clamp_min(1e-12);
}

/// The weight, over its largest singular value if the layer has spectral norm. Each training pass
/// is one step of power iteration.
Tensor effective_weight(const Weights& layer, Mode mode) {
  if (!layer.singular.defined()) return layer.weight;
  const bool training = mode != Mode::inference;
  const Tensor matrix = layer.weight.flatten(1);
  const Tensor constant = matrix.detach();
  const Tensor right = unit(constant.t().mv(layer.singular));
  const Tensor left = training ? unit(constant.mv(right)) : layer.singular;
  if (training) layer.singular.copy_(left);
  return layer.weight / left.dot(matrix.mv(right));
}

/// [images, channels, height, width] as [images, height x width, channels].
Tensor as_rows(const Tensor& map) {
  return map.permute({0, 2, 3, 1}).flatten(1, 2);
}

/// Scaled dot-product attention.
Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values) {
  if (!queries.is_cpu() || queries.scalar_type() != at::kBFloat16) {
    return at::scaled_dot_product_attention(queries, keys, values);
  }
  // Without AMX, LibTorch's fused kernel widens bf16 to fp32 for its products; matmul does not.
  const Tensor scaled = queries.contiguous() / std::sqrt(static_cast<double>(queries.size(-1)));
  return scaled.matmul(keys.contiguous().mT()).softmax(-1).matmul(values);
}

struct Runner {
  const Pass& pass;
  Tensor x;
  double slope_after_norm = 1;

  bool fused() const { return pass.engine.fused() && x.is_cpu(); }

  Tensor convolve(const Conv& layer, const Tensor& input) const {
    const at::ScalarType type = pass.engine.activations();
    const auto cast = [&](const Tensor& map) {
      return map.to(map.options().dtype(type), false, false, at::MemoryFormat::ChannelsLast);
    };
    const Tensor bias = layer.bias.defined() ? layer.bias.to(type) : Tensor();
    const int64_t padding = layer.weight.size(2) / 2;
    return at::conv2d(cast(input), cast(effective_weight(layer, pass.mode)), bias, layer.stride,
                      padding);
  }

  Tensor normalize(const BatchNorm& layer, const Tensor& gain, const Tensor& shift) const {
    const bool by_batch = pass.mode == Mode::training;
    const Normalization how{gain, shift, by_batch ? std::nullopt : std::optional(layer.running),
                            pass.norms != nullptr, slope_after_norm};

    const auto [output, batch] = fused() ? normalize_fused(x, how) : normalize_plain(x, how);
    if (pass.norms != nullptr) pass.norms->push_back({batch, layer.running});
    if (by_batch) {
      layer.running.mean.lerp_(batch.mean.detach(), kNormMomentum);
      layer.running.variance.lerp_(batch.variance.detach(), kNormMomentum);
    }
    return output;
  }

  Tensor probed(const Weights& layer, const Tensor& output) const {
    if (pass.probes == nullptr) return output;
    if (!output.requires_grad()) output.requires_grad_();
    pass.probes->push_back({layer.weight, layer.bias, x, output});
    return output;
  }

  /// A copy for each image if the pass is probed: its gradient is then that image's own.
  Tensor per_image(const Tensor& values) const {
    if (pass.probes == nullptr) return values;
    return probed({{}, values}, values.repeat({x.size(0), 1}));
  }

  Tensor operator()(const Conv& layer) const { return probed(layer, convolve(layer, x)); }
  Tensor operator()(const Linear& layer) const {
    return probed(layer, forward(layer, x, pass.mode));
  }
  Tensor operator()(const BatchNorm& layer) const {
    return normalize(layer, per_image(layer.gain), per_image(layer.shift));
  }

  Tensor operator()(const ConditionalNorm& layer) const {
    const Tensor& condition = pass.conditions.at(layer.condition);
    const Tensor gain = forward(layer.gain, condition, pass.mode) + 1;
    const Tensor shift = forward(layer.shift, condition, pass.mode);
    return normalize(layer.norm, gain * layer.norm.gain,
                     at::addcmul(shift, gain, layer.norm.shift));
  }

  Tensor operator()(const LeakyRelu& layer) const { return at::leaky_relu(x, layer.slope); }
  Tensor operator()(const Tanh& /*layer*/) const { return x.to(at::kFloat).tanh(); }
  Tensor operator()(const SquareRoot& /*layer*/) const { return (x + kRootOffset).sqrt(); }

  Tensor operator()(const AveragePool& /*layer*/) const {
    const bool even = x.size(2) % 2 == 0 && x.size(3) % 2 == 0;
    return fused() && even ? average_pool_fused(x) : at::avg_pool2d(x, 2);
  }

  Tensor operator()(const MaxPool& layer) const {
    return at::max_pool2d(x, layer.window, 2, layer.padding);
  }

  Tensor operator()(const GridPool& layer) const {
    const bool half = x.size(2) == 2 * layer.side && x.size(3) == 2 * layer.side;
    const Tensor cells =
        half ? (*this)(AveragePool{}) : at::adaptive_avg_pool2d(x, {layer.side, layer.side});
    return as_rows(cells).flatten(1).to(at::kFloat);
  }

  Tensor operator()(const Upsample& /*layer*/) const {
    return fused() ? upsample_fused(x) : at::upsample_nearest2d(x, {2 * x.size(2), 2 * x.size(3)});
  }

  Tensor operator()(const Flatten& /*layer*/) const { return as_rows(x).flatten(1); }

  Tensor operator()(const Rescale& layer) const { return (x * layer.scale) + layer.shift; }

  Tensor operator()(const Unflatten& layer) const {
    return x.to(pass.engine.activations())
        .view({x.size(0), layer.side, layer.side, -1})
        .permute({0, 3, 1, 2});
  }

  Tensor operator()(const Dropout& layer) const {
    if (pass.mode == Mode::inference || !pass.random) return x;
    const Tensor kept = pass.random->fork(x.numel()).uniform(x.sizes()).ge_(layer.share);
    return x * kept.div_(1 - layer.share).to(x.options());
  }

  Tensor operator()(const Residual& layer) const {
    const Tensor main = forward(layer.main, x, pass);
    return main + forward(layer.shortcut, x, pass);
  }

  Tensor operator()(const Concat& layer) const {
    std::vector<Tensor> parts;
    parts.reserve(layer.branches.size());
    for (const Network& branch : layer.branches) parts.push_back(forward(branch, x, pass));
    return at::cat(parts, 1);
  }

  Tensor operator()(const SelfAttention& layer) const {
    const Tensor queries = as_rows(convolve(layer.query, x));
    const Tensor keys = as_rows(at::max_pool2d(convolve(layer.key, x), 2));
    const Tensor values = as_rows(at::max_pool2d(convolve(layer.value, x), 2));
    const Tensor attended = queries.bmm(keys.mT()).softmax(-1).bmm(values);
    const Tensor map = attended.unflatten(1, {x.size(2), x.size(3)}).permute({0, 3, 1, 2});
    return x + convolve(layer.output, map * layer.gate.to(x.dtype()));
  }

  static Tensor apply(const Dense& layer, const Tensor& input) {
    return at::linear(input.to(layer.weight.dtype()), layer.weight, layer.bias);
  }

  Tensor operator()(const RescaleChannels& layer) const {
    return (x * layer.scale).add_(layer.shift);
  }
  Tensor operator()(const Dense& layer) const { return apply(layer, x); }

  /// Tokens stay in fp32 between blocks: bf16 would lose the small steps that each block adds.
  Tensor operator()(const PatchEmbedding& layer) const {
    const Tensor rows =
        x.permute({0, 2, 3, 1}).unflatten(2, {-1, layer.patch}).unflatten(1, {-1, layer.patch});
    const Tensor patches = rows.transpose(2, 3).flatten(3).flatten(1, 2);
    return at::cat({layer.class_token.expand({x.size(0), 1, -1}),
                    apply(layer.projection, patches) + layer.positions},
                   1);
  }

  Tensor operator()(const LayerNorm& layer) const {
    return at::layer_norm(x, layer.gain.sizes(), layer.gain, layer.shift, layer.epsilon);
  }

  Tensor operator()(const Attention& layer) const {
    const Tensor parts = apply(layer.query_key_value, x)
                             .unflatten(2, {3, -1, layer.head_size})
                             .permute({2, 0, 3, 1, 4});
    const Tensor mixed = attend(parts[0], parts[1], parts[2]);
    return apply(layer.output, mixed.transpose(1, 2).flatten(2));
  }

  Tensor operator()(const Gelu& /*layer*/) const { return at::gelu(x); }

  Tensor operator()(const SwiGlu& /*layer*/) const {
    const std::vector<Tensor> halves = x.chunk(2, -1);
    return at::silu(halves[0]) * halves[1];
  }

  Tensor operator()(const FirstToken& /*layer*/) const { return x.select(1, 0); }
};

}  // namespace

Tensor forward(const Linear& layer, const Tensor& input, Mode mode) {
  return at::linear(input.to(layer.weight.dtype()), effective_weight(layer, mode), layer.bias);
}

Tensor forward(const Network& network, Tensor input, const Pass& pass) {
  Runner runner{pass, std::move(input)};
  const std::vector<Layer>& layers = network.layers;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto& kind = layers[i].kind;
    const bool is_norm =
        std::holds_alternative<BatchNorm>(kind) || std::holds_alternative<ConditionalNorm>(kind);
    const auto* fused_relu =
        is_norm && i + 1 < layers.size() ? std::get_if<LeakyRelu>(&layers[i + 1].kind) : nullptr;
    runner.slope_after_norm = fused_relu != nullptr ? fused_relu->slope : 1;
    runner.x = std::visit(runner, kind);
    if (fused_relu != nullptr) ++i;
  }
  return runner.x;
}

}  // namespace reverie
