#pragma once

#include "encoders/backbone_config.hpp"
#include "encoders/taps.hpp"
#include "nets/network.hpp"

namespace reverie {

/// What to make of a backbone's weights.
struct BackbonePlan {
  BackboneConfig config = {};
  int64_t side = 224;
  std::string layers = kLastLayerOnly;  ///< See parse_taps(). A ResNet has only its last.
  bool int8 = false;
};

/// A frozen network for the engine's device and precision. `file` is a safetensors file, whose
/// names give the architecture.
Network pretrained_network(const Tensor& file, const BackbonePlan& plan, const Engine& engine);

}  // namespace reverie
