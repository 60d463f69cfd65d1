#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// One class's images, grouped so that near-duplicates, such as the frames of a burst or a video,
/// are one scene.
struct Scenes {
  Tensor of_image;         ///< Scenes are numbered in the order of their first images.
  Tensor firsts;           ///< The first image of each scene.
  bool all_alike = false;  ///< Every image is a near-duplicate of the others.

  /// Images join if they are far nearer to each other than the class's images usually are, and the
  /// group that this makes is tight too. `twin_distance` is the usual squared distance between two
  /// frames of a scene, over the features' squared length.
  static Scenes of(const Tensor& features, double twin_distance);

  int64_t count() const { return firsts.size(0); }

  /// [scenes, features]
  Tensor means(const Tensor& features) const;
};

}  // namespace reverie
