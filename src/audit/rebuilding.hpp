#pragma once

#include "methods/method.hpp"

namespace reverie {

/// What someone who holds a model file can get from its class statistics.
class StatisticsAttack {
 public:
  StatisticsAttack(const StatisticalMethod& method, const Engine& engine);

  /// For images given as bytes: higher, the more of an image's offset from its class's mean lies
  /// along the rows that the model stores, as that of a training image does.
  Tensor familiarity(const Tensor& images, const Tensor& labels) const;

  /// Bytes, found by gradient descent, for the smallest classes first: for each an image that
  /// matches its mean, and others that are as familiar as can be.
  Tensor rebuild(ImageShape shape, Random random) const;

 private:
  Tensor familiarity_of(const Tensor& offsets) const;

  Network encoder_;
  Tensor means_;
  Tensor counts_;
  Tensor noise_;
  Covariance covariance_;
  const Engine& engine_;
};

}  // namespace reverie
