#include <span>

#include "nets/network.hpp"
#include "ops/resample.hpp"
#include "ops/spectral_norm.hpp"
#include "ops/token_kernels.hpp"

namespace reverie {
namespace {

constexpr double kNormMomentum = 0.1;
// Below this many products a dense layer is not worth a plan of its own.
constexpr int64_t kLeastPlannedProducts = 1 << 21;

/// [images, channels, height, width] as [images, height x width, channels].
Tensor as_rows(const Tensor& map) {
  return map.permute({0, 2, 3, 1}).flatten(1, 2);
}

Tensor with_one(const Tensor& rows) {
  return at::constant_pad_nd(rows, {0, 1}, 1);
}

struct Runner {
  const Pass& pass;
  std::span<const Layer> rest;  ///< The layers after the one that is running.
  Tensor x;

  bool fused() const { return pass.engine.fused() && x.is_cpu(); }

  /// Whether the kernels without a gradient may take over, on these inputs.
  template <class... Inputs>
  bool infers_in_bf16(const Inputs&... inputs) const {
    return fused() && !(inputs.requires_grad() || ...) &&
           pass.engine.activations() == at::kBFloat16;
  }

  /// Scaled dot-product attention.
  Tensor attend(const Tensor& queries, const Tensor& keys, const Tensor& values) const {
    if (!infers_in_bf16(queries, keys, values))
      return at::scaled_dot_product_attention(queries, keys, values);
    // Without AMX, LibTorch's fused kernel widens bf16 to fp32 for its products; matmul does not.
    const double scale = 1 / std::sqrt(static_cast<double>(queries.size(-1)));
    return softmax_fused(queries.contiguous().matmul(keys.contiguous().mT()), scale).matmul(values);
  }

  /// The next layer, if it is of this kind and can be done along with the current one.
  template <class Kind>
  const Kind* absorb() {
    const bool allowed = fused() && pass.probes == nullptr && !rest.empty();
    const Kind* next = allowed ? std::get_if<Kind>(&rest[0].kind) : nullptr;
    if (next != nullptr) rest = rest.subspan(1);
    return next;
  }

  double absorb_slope() {
    const auto* relu = absorb<LeakyRelu>();
    return relu != nullptr ? relu->slope : 1;
  }

  /// Each training pass is one step of power iteration.
  Tensor weight_of(const Weights& layer) const {
    if (!layer.singular.defined()) return layer.weight;
    const bool fusable = fused() && layer.weight.scalar_type() == at::kFloat;
    return (fusable ? spectral_norm_fused : spectral_norm_plain)(layer.weight, layer.singular,
                                                                 pass.mode != Mode::inference);
  }

  Tensor convolve(const Convolution& how, const Tensor& input) const {
    const Tensor map = input.to(input.options().dtype(pass.engine.activations()), false, false,
                                at::MemoryFormat::ChannelsLast);
    return (fused() ? convolve_fused : convolve_plain)(map, how);
  }

  Tensor convolve(const Conv& layer, const Tensor& input, double slope = 1) const {
    return convolve({.weight = weight_of(layer),
                     .bias = layer.bias,
                     .stride = layer.stride,
                     .padding = layer.weight.size(2) / 2,
                     .packed = layer.packed,
                     .slope = slope},
                    input);
  }

  /// A large one runs as a 1x1 convolution over its rows.
  Tensor dense(const Weights& layer, const Tensor& input, bool gelu = false) const {
    const Tensor weight = weight_of(layer);
    const Tensor rows = input.to(weight.dtype());
    Convolution how{.weight = weight, .bias = layer.bias, .packed = layer.packed, .gelu = gelu};
    if (!fused() || rows.numel() * weight.size(0) < kLeastPlannedProducts)
      return activated(at::linear(rows, weight, layer.bias), how);
    how.weight = weight.unsqueeze(2).unsqueeze(3);
    std::vector<int64_t> sizes = rows.sizes().vec();
    sizes.back() = -1;
    const Tensor map = rows.reshape({1, 1, -1, rows.size(-1)}).permute({0, 3, 1, 2});
    return as_rows(convolve_fused(map, how)).reshape(sizes);
  }

  Tensor normalize(const BatchNorm& layer, const Tensor& gain, const Tensor& shift) {
    const bool by_batch = pass.mode == Mode::training;
    const Normalization how{gain, shift, by_batch ? std::nullopt : std::optional(layer.running),
                            pass.norms != nullptr, absorb_slope()};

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

  Tensor operator()(const Conv& layer) { return probed(layer, convolve(layer, x, absorb_slope())); }
  Tensor operator()(const Linear& layer) const { return probed(layer, dense(layer, x)); }
  Tensor operator()(const BatchNorm& layer) {
    return normalize(layer, per_image(layer.gain), per_image(layer.shift));
  }

  Tensor operator()(const ConditionalNorm& layer) {
    const Tensor& condition = pass.conditions.at(layer.condition);
    const Tensor gain = dense(layer.gain, condition) + 1;
    return normalize(layer.norm, gain * layer.norm.gain,
                     at::addcmul(dense(layer.shift, condition), gain, layer.norm.shift));
  }

  Tensor operator()(const LeakyRelu& layer) const { return at::leaky_relu(x, layer.slope); }
  Tensor operator()(const Tanh& /*layer*/) const { return x.to(at::kFloat).tanh(); }
  Tensor operator()(const SquareRoot& /*layer*/) const { return (x + SquareRoot::kOffset).sqrt(); }

  Tensor operator()(const AveragePool& /*layer*/) const {
    const bool even = x.size(2) % 2 == 0 && x.size(3) % 2 == 0;
    return fused() && even ? average_pool_fused(x) : at::avg_pool2d(x, 2);
  }

  Tensor operator()(const MaxPool& layer) const {
    return at::max_pool2d(x, layer.window, 2, layer.padding);
  }

  Tensor operator()(const GridPool& layer) const {
    // On a GPU, adaptive pooling sums its gradients in any order.
    if (layer.blur > 0 || !x.is_cpu()) {
      const Tensor shares = upload(layer.shares(x.size(2), x.size(3)).to(x.dtype()), x.device());
      return shares.expand({x.size(0), -1, -1}).bmm(as_rows(x)).flatten(1).to(at::kFloat);
    }
    const bool half = x.size(2) == 2 * layer.side && x.size(3) == 2 * layer.side;
    const Tensor cells =
        half ? (*this)(AveragePool{}) : at::adaptive_avg_pool2d(x, {layer.side, layer.side});
    return as_rows(cells).flatten(1).to(at::kFloat);
  }

  Tensor operator()(const Upsample& /*layer*/) {
    const auto* next = rest.empty() ? nullptr : std::get_if<Conv>(&rest[0].kind);
    if (next != nullptr && next->weight.size(2) == 3 && next->stride == 1 &&
        absorb<Conv>() != nullptr) {
      return convolve(after_upsampling(weight_of(*next), next->bias), x);
    }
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
    return x * upload(kept.div_(1 - layer.share), x.device()).to(x.dtype());
  }

  Tensor operator()(const Residual& layer) const {
    const Tensor main = forward(layer.main, x, pass);
    const Tensor shortcut = forward(layer.shortcut, x, pass);
    if (infers_in_bf16(main, shortcut) && main.dim() == 3 && main.dtype() == at::kBFloat16 &&
        shortcut.dtype() == at::kFloat)
      return add_fused(shortcut, main);
    const bool in_place = fused() && pass.probes == nullptr && main.dim() == 4 &&
                          !main.is_alias_of(x) && main.dtype() == shortcut.dtype();
    return in_place ? main.add_(shortcut) : main + shortcut;
  }

  Tensor operator()(const Concat& layer) const {
    std::vector<Tensor> parts;
    parts.reserve(layer.branches.size());
    for (const Network& branch : layer.branches) parts.push_back(forward(branch, x, pass));
    return at::cat(parts, 1);
  }

  Tensor operator()(const Views& layer) const {
    if (layer.kind == Views::Kind::mirror) {
      const std::vector<Tensor> both = forward(layer.body, at::cat({x, x.flip(3)}), pass).chunk(2);
      return (both[0] + both[1]) / 2;
    }
    const Tensor all = at::cat({x, x.rot90(1, {2, 3}), x.rot90(2, {2, 3}), x.rot90(3, {2, 3})});
    return at::cat(forward(layer.body, all, pass).chunk(4), 1);
  }

  Tensor operator()(const SelfAttention& layer) const {
    const Tensor queries = as_rows(convolve(layer.query, x));
    const Tensor keys = as_rows(at::max_pool2d(convolve(layer.key, x), 2));
    const Tensor values = as_rows(at::max_pool2d(convolve(layer.value, x), 2));
    const Tensor attended = queries.bmm(keys.mT()).softmax(-1).bmm(values);
    const Tensor map = attended.unflatten(1, {x.size(2), x.size(3)}).permute({0, 3, 1, 2});
    return x + convolve(layer.output, map * layer.gate.to(x.dtype()));
  }

  Tensor operator()(const RescaleChannels& layer) const {
    return (x * layer.scale).add_(layer.shift);
  }
  Tensor operator()(const Dense& layer) {
    const auto* next = rest.empty() ? nullptr : std::get_if<Gelu>(&rest[0].kind);
    return dense(layer, x, next != nullptr && !next->by_tanh && absorb<Gelu>() != nullptr);
  }

  /// Tokens stay in fp32 between blocks: bf16 would lose the small steps that each block adds.
  Tensor operator()(const PatchEmbedding& layer) const {
    const Tensor rows =
        x.permute({0, 2, 3, 1}).unflatten(2, {-1, layer.patch}).unflatten(1, {-1, layer.patch});
    const Tensor patches = rows.transpose(2, 3).flatten(3).flatten(1, 2);
    return at::cat({layer.leading_tokens.expand({x.size(0), -1, -1}),
                    dense(layer.projection, patches) + layer.positions},
                   1);
  }

  Tensor operator()(const LayerNorm& layer) const {
    // The last one gives the features, which need their precision.
    if (infers_in_bf16(x, layer.gain, layer.shift) && x.dim() == 3)
      return layer_norm_fused(x, layer.gain, layer.shift, layer.epsilon);
    return at::layer_norm(x, layer.gain.sizes(), layer.gain, layer.shift, layer.epsilon);
  }

  Tensor operator()(const Attention& layer) const {
    const Tensor parts = dense(layer.query_key_value, x)
                             .unflatten(2, {3, -1, layer.head_size})
                             .permute({2, 0, 3, 1, 4});
    const Tensor mixed = attend(parts[0], parts[1], parts[2]);
    return dense(layer.output, mixed.transpose(1, 2).flatten(2));
  }

  Tensor operator()(const AttentionPool& layer) const {
    const Tensor parts = dense(layer.key_value, x)
                             .unflatten(2, {2, layer.query.size(0), -1})
                             .permute({2, 0, 3, 1, 4});
    const Tensor queries = layer.query.unsqueeze(1).expand({x.size(0), -1, -1, -1});
    return dense(layer.output,
                 at::scaled_dot_product_attention(queries, parts[0], parts[1]).flatten(1));
  }

  Tensor operator()(const Gelu& layer) const {
    return at::gelu(x, layer.by_tanh ? "tanh" : "none");
  }

  Tensor operator()(const SwiGlu& /*layer*/) const {
    const std::vector<Tensor> halves = x.chunk(2, -1);
    return at::silu(halves[0]) * halves[1];
  }

  Tensor operator()(const FirstToken& /*layer*/) const { return x.select(1, 0); }
  Tensor operator()(const MeanToken& layer) const { return x.slice(1, layer.first).mean(1); }

  Tensor operator()(const Conditioned& layer) const {
    Pass inner = pass;
    inner.conditions = {forward(layer.condition, x, pass)};
    return forward(layer.body, x, inner);
  }

  Tensor operator()(const Condition& /*layer*/) const { return pass.conditions.at(0); }

  Tensor operator()(const Generated& layer) const {
    return (fused() ? generated_linear_fused : generated_linear_plain)(
        with_one(pass.conditions.at(0)), layer.generator, with_one(x), layer.activation);
  }

  Tensor operator()(const Centre& /*layer*/) const { return x - x.mean(1, true); }
  Tensor operator()(const UnitLength& /*layer*/) const {
    return x / x.norm(2, 1, true).clamp_min(1e-12);
  }
  Tensor operator()(const LogSoftmax& /*layer*/) const { return x.log_softmax(1, at::kDouble); }

  Tensor operator()(const GaussianMixture& layer) const {
    const Tensor distances =
        at::cdist(x.mm(layer.whitening).to(at::kDouble), layer.centres.to(at::kDouble));
    return (distances.square() / -2).logsumexp(1, true) +
           layer.whitening.diagonal().log().sum(at::kDouble);
  }

  Tensor operator()(const LogSum& layer) const {
    return at::constant_pad_nd(x, {0, 1}, LogSum::kNothing)
        .t()
        .index({layer.inputs})
        .logsumexp(1)
        .t();
  }

  Tensor operator()(const Quadratic& layer) const {
    Tensor scores = dense(layer.linear, x);
    if (!layer.projections.weight.defined()) return scores;
    const Tensor squares = dense(layer.projections, x).square();
    return scores.index_add(1, layer.widened,
                            squares.unflatten(1, {layer.widened.size(0), -1}).sum(2));
  }

  Tensor operator()(const Gated& layer) const {
    const Tensor features = forward(layer.features, x, pass);
    const Tensor scores = forward(layer.gate, features, pass);
    std::vector<Tensor> best;
    best.reserve(layer.classes.size());
    for (const Tensor& own : layer.classes) best.push_back(scores.index_select(1, own).amax(1));
    const Tensor ranked = at::stack(best, 1);
    const Tensor asked = ranked >= std::get<0>(ranked.topk(layer.consulted)).amin(1, true);
    std::vector<Tensor> parts;
    for (int64_t i = 0; i < std::ssize(layer.experts); ++i) {
      const Tensor rows = asked.select(1, i).nonzero().flatten();
      parts.push_back(features.new_zeros({x.size(0), layer.classes[i].size(0)}));
      if (rows.numel() > 0)
        parts.back().index_copy_(0, rows, forward(layer.experts[i], x.index_select(0, rows), pass));
    }
    const Tensor votes = at::cat(parts, 1);
    const Tensor cast = asked.index_select(1, upload(layer.voters(), x.device()));
    return at::cat({features, at::where(cast, votes, votes.sum(1, true) / cast.sum(1, true))}, 1);
  }

  Tensor operator()(const Custom& layer) const { return layer.function(x); }
};

}  // namespace

Tensor forward(const Linear& layer, const Tensor& input) {
  return at::linear(input.to(layer.weight.dtype()), layer.weight, layer.bias);
}

Tensor forward(const Network& network, Tensor input, const Pass& pass) {
  Runner runner{pass, network.layers, std::move(input)};
  while (!runner.rest.empty()) {
    const Layer& layer = runner.rest[0];
    runner.rest = runner.rest.subspan(1);
    runner.x = std::visit(runner, layer.kind);
    if (pass.bytes != nullptr) *pass.bytes += static_cast<int64_t>(runner.x.nbytes());
  }
  return runner.x;
}

}  // namespace reverie
