#include "encoders/vision_transformer.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "ops/int8_block.hpp"

namespace reverie {
namespace {

/// What one publisher calls each part. A part that it lacks has no name.
struct Naming {
  std::string patches;
  std::string positions;
  std::string class_token = {};
  std::string registers = {};
  std::string blocks;
  std::array<std::string, 2> norms;
  std::vector<std::string> query_key_value;
  std::string attention_output;
  std::array<std::string, 2> mlp;
  std::array<std::string, 2> scales = {};
  std::string norm;
  bool antialiases_positions = false;
};

std::vector<Naming> namings() {
  const Naming dinov2{.patches = "embeddings.patch_embeddings.projection",
                      .positions = "embeddings.position_embeddings",
                      .class_token = "embeddings.cls_token",
                      .registers = "embeddings.register_tokens",
                      .blocks = "encoder.layer",
                      .norms = {"norm1", "norm2"},
                      .query_key_value = {"attention.attention.query", "attention.attention.key",
                                          "attention.attention.value"},
                      .attention_output = "attention.output.dense",
                      .mlp = {"mlp.fc1", "mlp.fc2"},
                      .scales = {"layer_scale1.lambda1", "layer_scale2.lambda1"},
                      .norm = "layernorm"};
  Naming vit = dinov2;
  vit.norms = {"layernorm_before", "layernorm_after"};
  vit.mlp = {"intermediate.dense", "output.dense"};
  const Naming timm{.patches = "patch_embed.proj",
                    .positions = "pos_embed",
                    .class_token = "cls_token",
                    .registers = "reg_token",
                    .blocks = "blocks",
                    .norms = {"norm1", "norm2"},
                    .query_key_value = {"attn.qkv"},
                    .attention_output = "attn.proj",
                    .mlp = {"mlp.fc1", "mlp.fc2"},
                    .scales = {"ls1.gamma", "ls2.gamma"},
                    .norm = "norm",
                    .antialiases_positions = true};
  const Naming siglip{
      .patches = "embeddings.patch_embedding",
      .positions = "embeddings.position_embedding.weight",
      .blocks = "encoder.layers",
      .norms = {"layer_norm1", "layer_norm2"},
      .query_key_value = {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
      .attention_output = "self_attn.out_proj",
      .mlp = {"mlp.fc1", "mlp.fc2"},
      .norm = "post_layernorm"};
  return {dinov2, vit, timm, siglip};
}

struct Reader {
  PublishedTensors& tensors;
  const Naming& names;
  const BackboneConfig& config;
  at::ScalarType precision;
  bool int8;

  std::string block_name(std::size_t index) const {
    return fmt::format("{}.{}.", names.blocks, index);
  }
  bool has_block(std::size_t index) const {
    return tensors.has(block_name(index) + names.norms[0] + ".weight");
  }

  /// With the layer scale, if there is one of this name, folded in.
  Dense dense(const std::string& name, const std::string& scale = "") const {
    Tensor weight = tensors.take(name + ".weight");
    Tensor bias = tensors.has(name + ".bias") ? tensors.take(name + ".bias")
                                              : weight.new_zeros({weight.size(0)});
    if (tensors.has(scale)) {
      const Tensor factors = tensors.take(scale);
      weight = weight * factors.unsqueeze(1);
      bias = bias * factors;
    }
    return {{weight.to(precision), bias.to(precision)}};
  }

  LayerNorm norm(const std::string& name) const {
    return {tensors.take(name + ".weight"), tensors.take(name + ".bias"), config.epsilon};
  }

  PatchEmbedding embedding(int64_t side) const {
    const Tensor kernel = tensors.take(names.patches + ".weight");
    const int64_t patch = kernel.size(3);
    if (kernel.size(1) != 3 || kernel.size(0) % config.head_size != 0)
      fail("its tensors do not suit its config, or images in colour");
    if (side % patch != 0)
      fail<UsageError>("option 'size' must be a multiple of {}, not {}", patch, side);
    const auto rows = [&](const std::string& name) {
      return tensors.has(name) ? tensors.take(name).view({-1, kernel.size(0)})
                               : kernel.new_empty({0, kernel.size(0)});
    };
    const Tensor trained = tensors.take(names.positions).view({-1, kernel.size(0)});
    const auto cells = static_cast<int64_t>(std::sqrt(trained.size(0)));
    const int64_t first = trained.size(0) - (cells * cells);  // 1 if the class token has one.
    const Tensor class_token = rows(names.class_token);
    const Tensor registers = rows(names.registers);

    const bool antialiases = names.antialiases_positions || registers.numel() > 0;
    const Tensor map = trained.slice(0, first).t().reshape({1, -1, cells, cells});
    const std::array size = {side / patch, side / patch};
    const Tensor grid = antialiases ? at::_upsample_bicubic2d_aa(map, size, /*align_corners=*/false)
                                    : at::upsample_bicubic2d(map, size, /*align_corners=*/false);
    return {{{kernel.permute({0, 2, 3, 1}).flatten(1).to(precision)}},
            patch,
            at::cat({first > 0 ? class_token + trained[0] : class_token, registers}),
            (grid[0].flatten(1).t() + tensors.take(names.patches + ".bias")).contiguous()};
  }

  Attention attention(const std::string& block) const {
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    for (const std::string& part : names.query_key_value) {
      const Dense layer = dense(block + part);
      weights.push_back(layer.weight);
      biases.push_back(layer.bias);
    }
    return {{{at::cat(weights), at::cat(biases)}},
            dense(block + names.attention_output, block + names.scales[0]),
            config.head_size};
  }

  Network mlp(const std::string& block) const {
    const std::string scale = block + names.scales[1];
    if (tensors.has(block + "mlp.weights_in.weight")) {
      return sequence(dense(block + "mlp.weights_in"), SwiGlu{},
                      dense(block + "mlp.weights_out", scale));
    }
    return sequence(dense(block + names.mlp[0]), Gelu{config.tanh_gelu},
                    dense(block + names.mlp[1], scale));
  }

  /// SigLIP's: one learned query attends to the patches.
  Network attention_pool() const {
    const Tensor weight = tensors.take("head.attention.in_proj_weight");
    const Tensor bias = tensors.take("head.attention.in_proj_bias");
    const int64_t width = weight.size(1);
    const Tensor query = at::linear(tensors.take("head.probe").flatten(), weight.slice(0, 0, width),
                                    bias.slice(0, 0, width));
    const Dense output = dense("head.attention.out_proj");
    return sequence(AttentionPool{query.view({-1, config.head_size}),
                                  {{weight.slice(0, width), bias.slice(0, width)}},
                                  {{output.weight.to(at::kFloat), output.bias.to(at::kFloat)}}},
                    Residual{sequence(norm("head.layernorm")) + mlp("head."), {}});
  }

  VisionTransformer::Block block(std::size_t index) const {
    const std::string name = block_name(index);
    const Network attend =
        packed(sequence(Residual{sequence(norm(name + names.norms[0]), attention(name)), {}}));
    const Network transform =
        packed(sequence(Residual{sequence(norm(name + names.norms[1])) + mlp(name), {}}));
    return {attend + transform, attend + sequence(FirstToken{}) + transform};
  }

  VisionTransformer::Block block_in_int8(std::size_t index) const {
    const Reader exact{tensors, names, config, at::kFloat, false};
    const std::string name = block_name(index);
    const auto of_norm = [&](const std::string& part) {
      const LayerNorm layer = norm(name + part);
      return BlockWeights::Affine{layer.gain, layer.shift};
    };
    const auto of = [](const Dense& layer) {
      return BlockWeights::Affine{layer.weight, layer.bias};
    };
    const Attention own = exact.attention(name);
    const BlockFunction run =
        int8_block({of_norm(names.norms[0]), of(own.query_key_value), of(own.output),
                    of_norm(names.norms[1]), of(exact.dense(name + names.mlp[0])),
                    of(exact.dense(name + names.mlp[1], name + names.scales[1])), config.epsilon,
                    config.head_size, index == 0});
    return {sequence(Custom{[run](const Tensor& tokens) { return run(tokens, tokens.size(1)); }}),
            sequence(Custom{[run](const Tensor& tokens) { return run(tokens, 1); }}, FirstToken{})};
  }

  VisionTransformer read(int64_t side) const {
    VisionTransformer net{embedding(side), {}, norm(names.norm), {}};
    for (std::size_t i = 0; has_block(i); ++i) {
      const bool has_gelu = tensors.has(block_name(i) + names.mlp[0] + ".weight");
      net.blocks.push_back(int8 && has_gelu ? block_in_int8(i) : block(i));
    }
    net.embedding.projection.packed = new_packed_weights();
    if (net.leading_tokens() == 0) net.pool = attention_pool();
    return net;
  }
};

/// The taps just after the block at `index`, with their lengths.
std::map<Tap::Kind, double> taps_after(const VisionTransformer& net, std::size_t index,
                                       const std::vector<Tap>& taps) {
  std::map<Tap::Kind, double> lengths;
  for (const Tap& tap : taps) {
    const bool exists = tap.kind == Tap::Kind::mean_patch || net.leading_tokens() > 0 ||
                        index + 1 == net.blocks.size();
    if (exists && tap.blocks_of(net.blocks.size()) == index + 1)
      lengths.emplace(tap.kind, tap.length);
  }
  return lengths;
}

/// From tokens to a tap's vector.
Network read_out(const VisionTransformer& net, Tap::Kind kind, double length) {
  Network vector = sequence(MeanToken{net.leading_tokens()}, net.norm);
  if (kind == Tap::Kind::class_token)
    vector =
        net.leading_tokens() > 0 ? sequence(FirstToken{}, net.norm) : sequence(net.norm) + net.pool;
  return vector + sequence(UnitLength{}) + (length == 1 ? Network() : sequence(Rescale{length}));
}

/// From the last block's input to the publisher's output.
Network last_output(const VisionTransformer& net) {
  const VisionTransformer::Block& last = net.blocks.back();
  return net.leading_tokens() > 0 ? last.for_class_token + sequence(net.norm, UnitLength{})
                                  : last.whole + read_out(net, Tap::Kind::class_token, 1);
}

}  // namespace

std::optional<VisionTransformer> VisionTransformer::read(PublishedTensors& tensors,
                                                         const BackboneConfig& config, int64_t side,
                                                         at::ScalarType precision, bool int8) {
  for (const Naming& names : namings()) {
    const Reader reader{tensors, names, config, precision, int8};
    if (reader.has_block(0)) return reader.read(side);
  }
  return std::nullopt;
}

int64_t patch_side(const Tensor& file) {
  PublishedTensors tensors(file, at::kCPU);
  for (const Naming& names : namings()) {
    if (tensors.has(names.patches + ".weight"))
      return tensors.take(names.patches + ".weight").size(-1);
  }
  return 0;
}

Network VisionTransformer::tapped(const std::vector<Tap>& taps, const Branch& branch) const {
  Network rest;  // From the tokens before a block to the vectors after it.
  for (std::size_t index = blocks.size(); index-- > 0;) {
    const bool is_last = index + 1 == blocks.size();
    std::vector<Network> branches;
    if (!is_last) branches.push_back(rest);
    for (const auto& [kind, length] : taps_after(*this, index, taps))
      branches.push_back(read_out(*this, kind, length));
    if (branches.size() > 1) {
      rest = blocks[index].whole + sequence(Concat{branches});
    } else {
      rest = is_last ? last_output(*this) : blocks[index].whole + rest;
    }
    if (std::cmp_equal(blocks.size() - index, branch.blocks))
      rest = sequence(Concat{{rest, branch.network}});
  }
  return sequence(embedding) + rest;
}

int64_t VisionTransformer::vectors_of_last(int64_t count, const std::vector<Tap>& taps) const {
  int64_t vectors = 0;
  for (std::size_t index = blocks.size() - count; index < blocks.size(); ++index)
    vectors += std::ssize(taps_after(*this, index, taps));
  return vectors;
}

VisionTransformer::Branch VisionTransformer::adapted(const Adapters& adapters) const {
  Branch branch{adapters.blocks()};
  if (branch.blocks > std::ssize(blocks))
    fail("the model has more adapters than its backbone has blocks");
  for (int64_t i = 0; i < branch.blocks; ++i) {
    const bool is_last = i + 1 == branch.blocks;
    branch.network =
        branch.network + adapters.layer(i) +
        (is_last ? last_output(*this) : blocks[blocks.size() - branch.blocks + i].whole);
  }
  if (branch.blocks > 0) branch.network = branch.network + sequence(Rescale{Adapters::kLength});
  return branch;
}

}  // namespace reverie
