#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace reverie {

/// What a backbone's publisher says of it that its tensors do not. The defaults are those of a
/// folder with weights alone.
struct BackboneConfig {
  /// Of pixels from 0 to 1. These are ImageNet's.
  std::array<double, 3> mean = {0.485, 0.456, 0.406};
  std::array<double, 3> deviation = {0.229, 0.224, 0.225};
  std::int64_t side = 224;
  std::string filter = {};  ///< See PixelRule.
  std::int64_t head_size = 64;
  double epsilon = 1e-6;  ///< Of the layer norms.
  bool tanh_gelu = false;

  /// From config.json and preprocessor_config.json. Either text may be empty. Throws, with the
  /// model's kind, if it is not one that Reverie runs.
  static BackboneConfig published(const std::string& config, const std::string& preprocessor);

  /// The value of the option backbone.config, and the way back. "" gives the defaults.
  std::string text() const;
  static BackboneConfig parse(const std::string& text);

  /// Whether the same weights give the same features under both.
  bool computes_as(const BackboneConfig& other) const;

  bool operator==(const BackboneConfig&) const = default;
};

}  // namespace reverie
