#pragma once

#include "encoders/encoder.hpp"
#include "methods/feature_reader.hpp"
#include "stats/head.hpp"

namespace reverie {

/// A class's images are checked one by one after a task that has at most this many of them.
inline constexpr int64_t kMostCheckedImages = 16;

/// One pass over a task's images, which adds each class's features to its own statistics. It must
/// be the task's last stretch of work, since it is the one that keeps a checkpoint.
struct Lesson {
  const Task& task;
  const Encoder& encoder;
  FeatureReader& reader;
  PartLimits limits;
  bool blurs = false;   ///< Whether a class's first images enter only as the mean of their warps.
  double held_out = 0;  ///< Of each new class, this share is scored by a head from `solve` first.
  std::function<Head(const Statistics&)> solve;

  /// Of all the encoder's features, and of its plain ones if it is adapted.
  struct Parts {
    Statistics all;
    Statistics plain;
  };

  /// Fills in the task's findings too. `head` is the one from before the task.
  Parts add_to(const Parts& before, const Head& head) const;
};

/// The positions of the images of the task's classes that have at most kMostCheckedImages.
Tensor images_to_check(const Task& task);

}  // namespace reverie
