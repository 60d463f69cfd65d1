#pragma once

#include "encoders/backbone_config.hpp"
#include "nets/network.hpp"

namespace reverie {

/// A frozen network from images of `side` x `side` to the publisher's pooled output, ready for the
/// engine's device and precision. `file` is a safetensors file, whose names give the architecture.
Network pretrained_network(const Tensor& file, const BackboneConfig& config, int64_t side,
                           const Engine& engine);

}  // namespace reverie
