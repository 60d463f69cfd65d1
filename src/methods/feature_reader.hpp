#pragma once

#include "stats/class_moments.hpp"
#include "train/task.hpp"

namespace reverie {

/// The features of the task's images at some positions. Both may be undefined.
struct KnownFeatures {
  Tensor positions;
  Tensor features;
};

/// Encodes a task's images, with the work shared among the ranks. Features come on the CPU.
class FeatureReader {
 public:
  FeatureReader(const Task& task, Network encoder)
      : task_(task), encoder_(frozen(std::move(encoder))) {}

  /// Of the images at these positions. `on_batch` gets how many of them are done.
  Tensor read(const Tensor& positions, const std::function<void(int64_t)>& on_batch = {}) const;

  /// Of any images, given as bytes, on this rank alone.
  Tensor encode(const Tensor& images) const;

  /// Holds on to features, so that read() need not encode their images again.
  void keep(const Tensor& positions, const Tensor& features);

 private:
  const Task& task_;
  Network encoder_;
  std::map<int64_t, Tensor> kept_;
};

/// The sums of `encoder`'s features over all the task's images, on all ranks.
MomentSums sum_moments(const Task& task, const Network& encoder, bool with_covariance);

}  // namespace reverie
