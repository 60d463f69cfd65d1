#pragma once

#include "nets/initializer.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// A trunk from images to features, and a linear head with a row for each class.
struct Classifier {
  Network trunk;
  Linear head;

  static Classifier over(Network trunk, int64_t features);

  int64_t features() const { return head.weight.size(1); }

  /// Adds rows to the head until it has `classes`.
  void grow(int64_t classes, Initializer& initializer);

  Tensor logits(const Tensor& input, const Pass& pass) const;

  Network network() const { return trunk + sequence(head); }

  /// The head learns at `head_rate` times the rate of the trunk.
  Slots slots(const std::string& name = "classifier", double head_rate = 1);

  /// A copy for inference, which later training leaves as it is.
  Classifier teacher() const;
};

/// DFGR's five residual blocks, of `width` to 16 x `width` channels.
Classifier resnet(ImageShape input, int64_t width, Initializer& initializer);

/// The EWGN paper's baselines, on pixels from 0 to 1.
Classifier mlp(ImageShape input, int64_t hidden, Initializer& initializer, int64_t layers = 1);
Classifier cnn(ImageShape input, Initializer& initializer);

}  // namespace reverie
