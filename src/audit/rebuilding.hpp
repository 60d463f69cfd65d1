#pragma once

#include "methods/method.hpp"

namespace reverie {

/// What someone who holds a model file can get from its class statistics.
class StatisticsAttack {
 public:
  StatisticsAttack(Memory memory, const Engine& engine);

  /// For images given as bytes: higher, the more of an image's offset from its class's mean lies
  /// along the scatter's strong directions, as that of a training image does.
  Tensor familiarity(const Tensor& images, const Tensor& labels) const;

  /// Bytes, found by gradient descent, for the smallest classes first: for each an image that
  /// matches its mean, and others that are as familiar as can be.
  Tensor rebuild(ImageShape shape, Random random) const;

 private:
  Tensor familiarity_of(const Tensor& offsets) const;

  Memory memory_;
  const Engine& engine_;
  Tensor factor_;
  Tensor inverse_;
};

}  // namespace reverie
