#pragma once

#include "encoders/vision_transformer.hpp"

namespace reverie {

/// A backbone's weights, ready to run on one device, at one size and precision.
struct PublishedNetwork {
  Network normalisation;
  std::optional<VisionTransformer> transformer;
  Network resnet;  ///< If it is no transformer.

  /// `file` is a safetensors file, whose names give the architecture.
  static PublishedNetwork read(const Tensor& file, const BackboneConfig& config, int64_t side,
                               bool int8, const Engine& engine);

  /// From the input (see to_input) to features: see VisionTransformer::tapped(). A ResNet gives
  /// only its own output.
  Network features(const std::vector<Tap>& taps = {Tap()},
                   const VisionTransformer::Branch& branch = {}) const;
};

}  // namespace reverie
