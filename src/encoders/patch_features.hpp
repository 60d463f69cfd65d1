#pragma once

#include "data/task_data.hpp"
#include "nets/network.hpp"

namespace reverie {

/// Features learned without labels or gradients: two layers of whitened k-means filters (after
/// Coates and Ng), rectified in both signs, pooled over a grid, and square-rooted.
struct PatchFeatures {
  struct Design {
    int64_t first_filters = 0;
    GridPool first_pool;
    int64_t second_filters = 0;
    GridPool second_pool;
    /// Added to every variance before whitening, as a share of their mean, to keep noise small.
    double floor = 0.05;
    bool evens_contrast = false;  ///< Gives the second layer one length at every place.
  };

  Design design;
  Conv first;
  Conv second;

  /// With filters of zero.
  static PatchFeatures blank(ImageShape input, const Design& design);

  bool is_fitted() const { return first.weight.any().item<bool>(); }

  /// Learns the filters from a sample of the task's images.
  void fit(const TaskData& data, Random random, const Engine& engine);

  bool same_as(const PatchFeatures& other) const;

  int64_t size() const;
  Network network() const;

  /// The features of one layer.
  Network shallow() const;
  Network deep() const;

  Slots slots();
};

}  // namespace reverie
