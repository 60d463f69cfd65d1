#pragma once

#include "core/random.hpp"

namespace reverie {

/// An endless order of images. Batches run on across epochs, so all have the same size and no
/// image is dropped. A batch depends only on the seed and its step.
class Sampler {
 public:
  /// Every image once an epoch.
  static Sampler shuffled(int64_t images, Random random);

  /// The classes in turn, each going through its own images.
  static Sampler class_balanced(const Tensor& labels, Random random);

  Tensor indices(int64_t step, int64_t batch);

 private:
  struct Group {
    Tensor members;
    int64_t epoch = -1;
    Tensor order = {};
  };

  Sampler(std::vector<Group> groups, Random random) : groups_(std::move(groups)), random_(random) {}

  std::vector<Group> groups_;
  Random random_;
};

/// The positions in `labels` (on the CPU) of each class up to the largest.
std::vector<Tensor> members_by_class(const Tensor& labels);

}  // namespace reverie
