#pragma once

#include <mutex>

#include "encoders/input_options.hpp"
#include "encoders/patch_features.hpp"
#include "methods/method.hpp"

namespace reverie {

/// Features that never change: a pretrained backbone's, patch filters from the first task, or the
/// user's own vectors.
class FrozenFeatures {
 public:
  void declare(OptionTable& table);

  /// Chooses the backbone, and records which weights it has.
  void settle(ImageShape native, const Engine& engine);

  bool uses_patches() const { return name_ == "none"; }
  ImageShape input_shape(ImageShape native) const;
  void build(ImageShape input);
  int64_t size() const { return uses_patches() ? patches_.size() : size_; }

  /// Learns the filters if there are none yet, and embeds the weights if that is asked for.
  void prepare(const Task& task);

  /// Whether `other` gives the same features, up to rounding.
  bool same_as(const FrozenFeatures& other) const;

  /// From the input to [images, size()].
  Network network(const Engine& engine) const;

  Slots slots();

 private:
  bool takes_vectors() const { return name_ == "vectors"; }
  bool is_pretrained() const { return !uses_patches() && !takes_vectors(); }

  /// Throws unless they are the weights that the model learned with.
  Tensor checked_weights(const Engine& engine) const;

  InputOptions input_;
  std::string name_ = "auto";
  std::string revision_;
  std::string hash_;
  int64_t size_ = 0;
  bool embed_ = false;
  int64_t width_ = 24;

  PatchFeatures patches_;
  Tensor embedded_ = at::empty({0}, at::kByte);
  // Loaded on first use, so that info, classes and merge need no weights.
  mutable std::mutex loading_;
  mutable std::optional<Network> pretrained_;
};

}  // namespace reverie
