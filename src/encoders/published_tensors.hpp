#pragma once

#include "core/engine.hpp"

namespace reverie {

/// Hands out a published network's tensors, each once, so that none can be ignored unnoticed.
class PublishedTensors {
 public:
  /// From the bytes of a safetensors file. What only a classifier or a text tower needs is left
  /// out, and so is the prefix under which such a model holds its backbone.
  PublishedTensors(const Tensor& file, at::Device device);

  bool has(const std::string& name) const { return tensors_.contains(name); }

  /// In fp32, on the device. Throws if it is missing.
  Tensor take(const std::string& name);

  void require_all_taken() const;

 private:
  NamedTensors tensors_;
  at::Device device_;
};

}  // namespace reverie
