#pragma once

#include "nets/initializer.hpp"
#include "ops/generated_linear.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// EWGN's network: a generator with one hidden layer maps each image to all the weights and biases
/// of an MLP, which then classifies that image.
struct WeightGenerator {
  ImageShape input;
  /// Subtracted from every image: the first task's brightness, pooled over a coarse grid.
  Tensor brightness;
  Network encoder;  ///< From an image to the generator's hidden layer, the code.
  /// The generator's output layer, for each of the MLP's two: [outputs, code + 1, inputs + 1].
  Tensor hidden;
  /// Row 0 is a spare class that stands for all those still to come.
  Tensor output;
  WeightActivation activation = WeightActivation::gaussian;
  bool centres = true;  ///< The MLP gets each image less its own mean.

  static WeightGenerator make(ImageShape input, int64_t code, int64_t hidden,
                              WeightActivation activation, Initializer& initializer);

  /// New classes start as copies of the spare one, as if they had been outputs all along.
  void grow(int64_t classes, Initializer& initializer);

  /// From the input to the centred values that the encoder and the MLP both take.
  Network centring() const;

  /// From the input to [images, 1 + classes].
  Network network() const;

  /// The generator's hidden layer for images given as bytes, and a 1 for its output biases.
  Tensor code(const Tensor& images, const Pass& pass) const;

  Slots slots();
};

/// The mean of [images, height, width, channels] bytes over the images and over the cells of a grid
/// like `brightness`, from 0 to 1.
Tensor pooled_brightness(const Tensor& images, const Tensor& brightness);

}  // namespace reverie
