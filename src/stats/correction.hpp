#pragma once

#include "stats/head.hpp"

namespace reverie {

/// Statistics, and the head that was solved from them.
struct Solved {
  Statistics statistics;
  Head head;
};

/// One image in a class of hundreds hardly moves its mean, so it may stay misclassified. This gives
/// such images more weight in the mean: as little as it takes, and only along what is particular to
/// each, not along the line to the class that took it, where the weight would move the boundary for
/// every other image. Nothing is kept for the single image.
struct Correction {
  Tensor features;
  Tensor labels;
  std::function<Tensor(const Head&)> logits;  ///< Of these images.
  HeadOptions options;
  const Engine& engine;

  /// How far each image's own logit is ahead of the best other.
  Tensor margins(const Head& head) const;

  /// `before`, if the `wanted` images cannot be put right, or only at a cost to the rest.
  Solved apply(const Solved& before, const Tensor& wanted) const;
};

}  // namespace reverie
