#pragma once

#include "learner/model.hpp"

namespace reverie {

/// How much each part of an image adds to the answer's margin over the other classes, and to its
/// novelty.
///
/// A transformer's patches get gradient x activation, g . (x - mean x), for the patch's token x and
/// the score's gradient g there, averaged over the second half of the blocks. Any other network
/// gets occlusion: the fall in the score when a cell is painted in the image's mean colour.
class Attribution {
 public:
  Attribution(const Model& model, const Engine& engine);

  /// For [height, width, channels] bytes, and the class that the model answers.
  Explanation operator()(const Tensor& image, int64_t answer) const;

 private:
  /// [images, 1 or 2]: the margin, and the novelty if the model has one.
  Tensor scores(const Tensor& features, int64_t answer) const;

  /// Both give [scores, rows, columns].
  Tensor by_gradients(const TracedNetwork& traced, const Tensor& image, int64_t answer) const;
  Tensor by_occlusion(const Tensor& image, int64_t answer) const;

  const Model& model_;
  const Engine& engine_;
  std::optional<TracedNetwork> traced_;
};

}  // namespace reverie
