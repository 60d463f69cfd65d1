#include "encoders/published_networks.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "encoders/hub.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

constexpr int64_t kHeadSize = 64;  // In every published DINOv2.
constexpr double kLayerNormEpsilon = 1e-6;

/// Hands out a checkpoint's tensors, each once, so that none can be ignored unnoticed.
class Builder {
 public:
  Builder(NamedTensors tensors, const Engine& engine)
      : tensors_(std::move(tensors)), engine_(engine) {}

  bool has(const std::string& name) const { return tensors_.contains(name); }

  void require_all_used() const {
    for (const auto& [name, tensor] : tensors_) {
      if (!name.ends_with("num_batches_tracked") && !name.ends_with("mask_token") &&
          !name.starts_with("fc.")) {
        fail("its tensor '{}' belongs to no DINOv2 or plain ResNet", name);
      }
    }
  }

  Network dinov2(int64_t side) {
    Network network = sequence(patch_embedding(side));
    const auto block_name = [](int index) { return fmt::format("encoder.layer.{}.", index); };
    for (int index = 0; has(block_name(index) + "norm1.weight"); ++index) {
      const std::string block = block_name(index);
      network =
          network + sequence(Residual{sequence(layer_norm(block + "norm1"), attention(block)), {}});
      // Only the class token is read, so the last block's MLP needs no other.
      if (!has(block_name(index + 1) + "norm1.weight")) network = network + sequence(FirstToken{});
      network =
          network + sequence(Residual{sequence(layer_norm(block + "norm2")) + mlp(block), {}});
    }
    return network + sequence(layer_norm("layernorm"));
  }

  Network resnet() {
    Network network = conv("conv1", "bn1", 2) + sequence(MaxPool{3, 1}, LeakyRelu{0});
    for (int stage = 1; stage <= 4; ++stage) {
      for (int index = 0; has(fmt::format("layer{}.{}.conv1.weight", stage, index)); ++index) {
        const int64_t stride = stage > 1 && index == 0 ? 2 : 1;
        network = network + sequence(residual(fmt::format("layer{}.{}.", stage, index), stride),
                                     LeakyRelu{0});
      }
    }
    return network + sequence(GridPool{1});
  }

 private:
  Tensor take(const std::string& name) {
    const auto found = tensors_.extract(name);
    if (found.empty()) fail("its tensor '{}' is missing", name);
    return found.mapped().to(engine_.device(), at::kFloat);
  }

  Tensor narrow(const Tensor& tensor) const { return tensor.to(engine_.activations()); }

  /// With `scale`, if it is named, folded in.
  Dense dense(const std::string& name, const std::string& scale = "") {
    const Tensor weight = take(name + ".weight");
    const Tensor bias = take(name + ".bias");
    if (scale.empty()) return {{narrow(weight), narrow(bias)}};
    const Tensor factors = take(scale + ".lambda1");
    return {{narrow(weight * factors.unsqueeze(1)), narrow(bias * factors)}};
  }

  LayerNorm layer_norm(const std::string& name) {
    return {take(name + ".weight"), take(name + ".bias"), kLayerNormEpsilon};
  }

  PatchEmbedding patch_embedding(int64_t side) {
    const Tensor kernel = take("embeddings.patch_embeddings.projection.weight");
    const int64_t patch = kernel.size(3);
    if (side % patch != 0) {
      fail<UsageError>("option 'size' must be a multiple of {}, not {}", patch, side);
    }
    const Tensor trained = take("embeddings.position_embeddings")[0];
    const auto cells = static_cast<int64_t>(std::lround(std::sqrt(trained.size(0) - 1)));
    const Tensor grid =
        at::upsample_bicubic2d(trained.slice(0, 1).t().reshape({1, -1, cells, cells}),
                               {side / patch, side / patch}, /*align_corners=*/false);
    return {{{narrow(kernel.permute({0, 2, 3, 1}).flatten(1))}},
            patch,
            take("embeddings.cls_token")[0] + trained[0],
            (grid[0].flatten(1).t() + take("embeddings.patch_embeddings.projection.bias"))
                .contiguous()};
  }

  Attention attention(const std::string& block) {
    std::vector<Tensor> weights;
    std::vector<Tensor> biases;
    for (const char* part : {"query", "key", "value"}) {
      const Dense layer = dense(block + "attention.attention." + part);
      weights.push_back(layer.weight);
      biases.push_back(layer.bias);
    }
    return {{{at::cat(weights), at::cat(biases)}},
            dense(block + "attention.output.dense", block + "layer_scale1"),
            kHeadSize};
  }

  Network mlp(const std::string& block) {
    const std::string scale = block + "layer_scale2";
    if (has(block + "mlp.fc1.weight")) {
      return sequence(dense(block + "mlp.fc1"), Gelu{}, dense(block + "mlp.fc2", scale));
    }
    return sequence(dense(block + "mlp.weights_in"), SwiGlu{},
                    dense(block + "mlp.weights_out", scale));
  }

  Network conv(const std::string& name, const std::string& norm, int64_t stride) {
    return sequence(Conv{{take(name + ".weight")}, stride},
                    BatchNorm{take(norm + ".weight"),
                              take(norm + ".bias"),
                              {take(norm + ".running_mean"), take(norm + ".running_var")}});
  }

  Residual residual(const std::string& block, int64_t stride) {
    const bool bottleneck = has(block + "conv3.weight");
    const auto numbered = [&](int number) {
      const bool strided = number == (bottleneck ? 2 : 1);
      return conv(fmt::format("{}conv{}", block, number), fmt::format("{}bn{}", block, number),
                  strided ? stride : 1);
    };
    Residual layer{numbered(1) + sequence(LeakyRelu{0}) + numbered(2), {}};
    if (bottleneck) layer.main = layer.main + sequence(LeakyRelu{0}) + numbered(3);
    if (has(block + "downsample.0.weight")) {
      layer.shortcut = conv(block + "downsample.0", block + "downsample.1", stride);
    }
    return layer;
  }

  NamedTensors tensors_;
  const Engine& engine_;
};

/// Other networks can have the same tensors as ours, so the config must agree too.
void check_config(const fs::path& path) {
  if (!fs::exists(path)) return;
  const auto config = nlohmann::json::parse(read_file(path), nullptr, /*allow_exceptions=*/false);
  if (!config.is_object()) fail("'{}' is damaged", path.string());
  const std::string kind = config.value("architecture", config.value("model_type", ""));
  const bool resnet = kind.starts_with("resnet") && parse_number<int>(kind.substr(6));
  const bool dinov2 = kind == "dinov2" && config.value("hidden_size", 0) ==
                                              kHeadSize * config.value("num_attention_heads", 0);
  if (!resnet && !dinov2) {
    fail<UsageError>("'{}' describes a '{}'; Reverie runs DINOv2 and timm's plain ResNets",
                     path.string(), kind);
  }
}

}  // namespace

PretrainedWeights find_weights(const std::string& name, const std::string& revision,
                               const Runtime& runtime) {
  std::error_code ignored;
  const bool local = fs::is_directory(name, ignored);
  if (!local && !is_hub_name(name)) {
    fail(
        "the backbone '{}' is neither a folder nor a Hugging Face name such as "
        "facebook/dinov2-small; give its folder with --backbone",
        name);
  }
  const auto with = [&](const std::string& file, const std::string& commit) -> Snapshot {
    if (local) return {fs::canonical(name), ""};
    try {
      return hub_snapshot(name, commit, {file}, runtime);
    } catch (const Error& error) {
      fail(
          "{}; give --backbone a folder that holds its model.safetensors, or learn a new model "
          "from scratch with --backbone none",
          error.what());
    }
  };
  const Snapshot config = with("config.json", revision);
  check_config(config.folder / "config.json");
  const Snapshot weights = with("model.safetensors", config.revision);
  return {read_bytes(weights.folder / "model.safetensors"), local ? weights.folder.string() : name,
          weights.revision};
}

Network pretrained_network(const Tensor& file, int64_t side, const Engine& engine) {
  // From [-1, 1] to ImageNet's mean and deviation, which both families were trained with.
  const Tensor mean = at::tensor({0.485F, 0.456F, 0.406F}).view({3, 1, 1}).to(engine.device());
  const Tensor deviation = at::tensor({0.229F, 0.224F, 0.225F}).view({3, 1, 1}).to(engine.device());
  Network network = sequence(RescaleChannels{0.5 / deviation, (0.5 - mean) / deviation});
  at_place("the backbone", [&] {
    Builder builder(parse_safetensors(file.cpu()).tensors, engine);
    network =
        network + (builder.has("embeddings.cls_token") ? builder.dinov2(side) : builder.resnet());
    builder.require_all_used();
  });
  return frozen(std::move(network));
}

}  // namespace reverie
