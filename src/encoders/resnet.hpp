#pragma once

#include "encoders/published_tensors.hpp"
#include "nets/network.hpp"

namespace reverie {

/// One of timm's plain ResNets, from normalised images to its pooled vector.
Network read_resnet(PublishedTensors& tensors);

}  // namespace reverie
