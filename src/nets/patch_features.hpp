#pragma once

#include "nets/initializer.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// Features learned without labels or gradients: two layers of whitened k-means filters (after
/// Coates and Ng), rectified in both signs, pooled over a grid, and square-rooted.
struct PatchFeatures {
  Conv first;
  Conv second;

  /// With filters of zero. The first layer has `width` filters, and the second 14 times as many.
  static PatchFeatures blank(ImageShape input, int64_t width);

  bool is_fitted() const { return first.weight.any().item<bool>(); }

  /// Learns the filters from a sample of images, given as bytes.
  void fit(const Tensor& images, Random random, const Engine& engine);

  int64_t size() const;
  Network network() const;
  Slots slots();
};

}  // namespace reverie
