#include "encoders/backbone_config.hpp"

#include <algorithm>
#include <regex>

#include "core/json.hpp"

namespace reverie {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackboneConfig, mean, deviation, side, filter, head_size,
                                   epsilon, tanh_gelu)

namespace {

using Json = nlohmann::json;

constexpr std::int64_t kMostSide = 1036;
constexpr int kPillowBilinear = 2;
constexpr int kPillowBicubic = 3;

[[noreturn]] void refuse(const std::string& what) {
  fail<UsageError>(
      "it describes {}; Reverie runs DINOv2, ViT and SigLIP's image tower, and timm's plain ViTs, "
      "DeiTs and ResNets",
      what);
}

BackboneConfig validated(BackboneConfig config) {
  if (config.side < 1 || config.side > kMostSide)
    fail("its images' side, {}, is not from 1 to {}", config.side, kMostSide);
  if (config.head_size < 1 || !(config.epsilon > 0) || !(std::ranges::min(config.deviation) > 0))
    fail("its head size, epsilon and deviations must be positive");
  return config;
}

/// One number stands for all three colours.
std::array<double, 3> colours(const Json& file, const char* key, std::array<double, 3> otherwise) {
  if (!file.contains(key)) return otherwise;
  const Json& value = file.at(key);
  return (value.is_number() ? Json::array({value, value, value}) : value)
      .get<std::array<double, 3>>();
}

BackboneConfig of_timm(const Json& file) {
  // Others have the same tensors as these, but other heads, activations or pooling.
  static const std::regex plain(
      R"(resnet\d+|(vit|deit3?)_(tiny|small|medium|base|large)_patch\d+_(\d+|(reg4_)?dinov2))");
  const std::string kind = file.at("architecture");
  if (kind.size() > 100 || !std::regex_match(kind, plain)) refuse(fmt::format("a '{}'", kind));
  if (!file.value("model_args", Json()).empty()) refuse(fmt::format("an altered '{}'", kind));
  const std::string usual = kind.starts_with("resnet") ? "avg" : "token";
  if (const std::string pool = file.value("global_pool", usual); pool != usual)
    refuse(fmt::format("a '{}' that pools by '{}'", kind, pool));

  const Json inputs = file.value("pretrained_cfg", file);
  BackboneConfig config;
  config.mean = colours(inputs, "mean", config.mean);
  config.deviation = colours(inputs, "std", config.deviation);
  config.side = inputs.value("/input_size/2"_json_pointer, config.side);
  config.filter = inputs.value("interpolation", "bicubic") == "bilinear" ? "linear" : "cubic";
  return config;
}

/// What a file leaves out has the default of that kind's classes in transformers.
BackboneConfig of_transformers(const Json& file, const Json& inputs) {
  const std::string kind = file.value("model_type", "");
  const bool is_dinov2 = kind == "dinov2" || kind == "dinov2_with_registers";
  const bool is_siglip = kind == "siglip" || kind == "siglip_vision_model";
  if (!is_dinov2 && !is_siglip && kind != "vit") refuse(fmt::format("a '{}'", kind));
  const Json tower = file.value("vision_config", file);
  const std::string activation =
      tower.value("hidden_act", is_siglip ? "gelu_pytorch_tanh" : "gelu");

  BackboneConfig config;
  config.tanh_gelu = activation == "gelu_pytorch_tanh" || activation == "gelu_new";
  if (!config.tanh_gelu && activation != "gelu")
    refuse(fmt::format("a '{}' with the activation '{}'", kind, activation));
  config.head_size =
      tower.value("hidden_size", 768) / std::max(1, tower.value("num_attention_heads", 12));
  config.epsilon = tower.value("layer_norm_eps", kind == "vit" ? 1e-12 : 1e-6);
  if (!is_dinov2) {
    config.mean = config.deviation = {0.5, 0.5, 0.5};
    config.side = tower.value("image_size", config.side);
  }
  config.mean = colours(inputs, "image_mean", config.mean);
  config.deviation = colours(inputs, "image_std", config.deviation);
  if (!inputs.value("do_normalize", true)) {
    config.mean = {0, 0, 0};
    config.deviation = {1, 1, 1};
  }
  // Images are stretched whole to the size of the crop.
  const Json size =
      inputs.value(inputs.value("do_center_crop", false) ? "crop_size" : "size", Json(config.side));
  config.side = size.is_object() ? size.value("height", size.value("shortest_edge", config.side))
                                 : size.get<std::int64_t>();
  const int filter = inputs.value("resample", kind == "vit" ? kPillowBilinear : kPillowBicubic);
  config.filter = filter == kPillowBilinear ? "linear" : "cubic";
  return config;
}

}  // namespace

BackboneConfig BackboneConfig::published(const std::string& config,
                                         const std::string& preprocessor) {
  if (config.empty()) return {};
  try {
    const Json file = parse_json(config);
    if (file.contains("architecture")) return validated(of_timm(file));
    return validated(
        of_transformers(file, preprocessor.empty() ? Json::object() : parse_json(preprocessor)));
  } catch (const Json::exception& error) {
    fail("its config is damaged: {}", error.what());
  }
}

std::string BackboneConfig::text() const {
  return *this == BackboneConfig() ? "" : Json(*this).dump();
}

BackboneConfig BackboneConfig::parse(const std::string& text) {
  try {
    return text.empty() ? BackboneConfig() : validated(parse_json(text).get<BackboneConfig>());
  } catch (const Json::exception& error) {
    fail("option 'backbone.config' is not valid: {}", error.what());
  }
}

bool BackboneConfig::computes_as(const BackboneConfig& other) const {
  BackboneConfig alike = other;
  alike.side = side;
  alike.filter = filter;
  return alike == *this;
}

}  // namespace reverie
