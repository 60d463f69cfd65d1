#pragma once

#include "core/tensor.hpp"
#include "encoders/backbone_config.hpp"
#include "encoders/hub.hpp"

namespace reverie {

/// A published network's files, in a folder or else on the Hugging Face hub.
class BackboneFiles {
 public:
  BackboneFiles(const std::string& name, const std::string& revision, const Runtime& runtime);

  /// Throws if Reverie does not run such a network. It downloads no weights.
  BackboneConfig config();

  /// The bytes of its model.safetensors, or of its shards joined into one.
  Tensor weights();

  /// A Hugging Face name, or the absolute path of a folder.
  const std::string& name() const { return name_; }

  /// Empty for a folder.
  std::string revision() const { return hub_ ? hub_->commit() : ""; }

 private:
  std::optional<fs::path> find(const std::string& file);
  fs::path require(const std::string& file);
  std::string preprocessor();
  Tensor joined_shards(const fs::path& index);

  std::string name_;
  std::optional<HubRepository> hub_;
  const Runtime& runtime_;
};

}  // namespace reverie
