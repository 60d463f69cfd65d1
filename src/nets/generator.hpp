#pragma once

#include "nets/initializer.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// DFGR's class-conditional BigGAN generator.
struct Generator {
  Network body;
  Tensor embeddings;  ///< A row for each class.
  int64_t blocks = 0;

  /// `output` is square, with a side of 16, 32, 64 or 128. The last block has `width` channels.
  static Generator biggan(ImageShape output, int64_t width, Initializer& initializer);

  /// Adds embeddings until there are `classes`.
  void grow(int64_t classes, Initializer& initializer);

  int64_t noise_size() const;

  /// Images in [-1, 1], from [images, noise_size()] noise.
  Tensor generate(const Tensor& labels, const Tensor& noise, const Engine& engine,
                  Mode mode = Mode::inference) const;

  /// Any number of images as bytes, from normal noise truncated at `truncation`.
  Tensor sample(const Tensor& labels, double truncation, Random random, const Engine& engine) const;

  Generator clone() const;

  Slots slots();
};

}  // namespace reverie
