#pragma once

#include "data/task_data.hpp"
#include "nets/generator.hpp"

namespace reverie {

/// Generated images of the first `classes` classes, made once and drawn from at every step.
class ReplayPool {
 public:
  /// Holds about `images` images, and as many of each class.
  ReplayPool(const Generator& generator, int64_t classes, int64_t images, double truncation,
             Random random, const Engine& engine);

  const Batch& all() const { return all_; }

  /// Positions in all(), with classes in proportion to `class_weights`.
  Tensor draw(const Tensor& class_weights, int64_t count, Random random) const;

 private:
  Batch all_;
  int64_t per_class_;
};

/// DFGR's replay adjustment: classes whose replayed images have a higher loss are replayed more.
class ReplayAdjustment {
 public:
  ReplayAdjustment(int64_t classes, at::Device device);

  const Tensor& probabilities() const { return probabilities_; }

  void observe(const Tensor& losses, const Tensor& labels);

  /// Sets the probabilities from the losses observed since the last call.
  void adjust();

  Slots slots();

 private:
  Tensor probabilities_;
  Tensor loss_sums_;
  Tensor counts_;
};

}  // namespace reverie
