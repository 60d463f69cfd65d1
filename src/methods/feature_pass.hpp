#pragma once

#include "methods/method.hpp"
#include "train/discriminant.hpp"

namespace reverie {

/// One pass over a task's images, which adds their features to class statistics. Ranks share it.
struct FeaturePass {
  Network trunk;
  bool veiled = false;  ///< See train/veil.hpp.

  /// Of each new class, this share is scored before it is added, by a head from `solve`.
  double held_out = 0;
  std::function<Discriminant(const ClassStatistics&)> solve = {};

  /// Whether to checkpoint, which only a task's last stretch of work can afford.
  bool resumable = false;

  ClassStatistics run(const ClassStatistics& before, const Task& task) const;
};

/// The positions of each class's images, less those that a pass would hold out.
std::vector<Tensor> members_not_held_out(const Task& task, double share);

}  // namespace reverie
