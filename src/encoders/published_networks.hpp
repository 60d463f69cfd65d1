#pragma once

#include "nets/network.hpp"
#include "store/files.hpp"

namespace reverie {

/// A published network's weights.
struct PretrainedWeights {
  Tensor file;           ///< The bytes of its model.safetensors.
  std::string name;      ///< A Hugging Face name, or the absolute path of a folder.
  std::string revision;  ///< Empty for a folder.
};

/// From a folder, or else from the Hugging Face hub through its cache.
PretrainedWeights find_weights(const std::string& name, const std::string& revision,
                               const Runtime& runtime);

/// A frozen network from images of `side` x `side` to a vector, ready for the engine's device and
/// precision. The tensors' names and shapes give the architecture: DINOv2 or a timm ResNet.
Network pretrained_network(const Tensor& file, int64_t side, const Engine& engine);

}  // namespace reverie
