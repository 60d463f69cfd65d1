#pragma once

#include "nets/network.hpp"

namespace reverie {

enum class GradientSize : std::uint8_t { square, absolute };

/// How much each trainable value of a network matters to the tasks so far.
class Importance {
 public:
  /// Gives each trainable slot an importance of its shape. New values get 0.
  void cover(const Slots& parameters);

  /// The importance of the slot with this name.
  Tensor& of(const std::string& name) { return values_.at(name); }

  /// Adds `weight` times the sum, over a batch's images, of a size of each image's own
  /// gradient. `objective` is a sum of one term per image, from the pass that filled `probes`.
  void add_gradients(const Slots& parameters, const std::vector<Probe>& probes,
                     const Tensor& objective, double weight,
                     GradientSize size = GradientSize::square);

  /// Over all values.
  Tensor mean() const;

  Slots slots();

 private:
  NamedTensors values_;
};

/// An objective whose squared gradient for an image is, on average over `random`, the true Fisher
/// information: the expectation over the model's own labels. It takes one backward pass, not one
/// for each class.
Tensor fisher_objective(const Tensor& logits, Random random);

}  // namespace reverie
