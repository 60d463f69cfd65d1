#pragma once

#include "core/random.hpp"

// Each takes and returns [images, height, width, channels] bytes, with no work per image.

namespace reverie {

/// Moves each image by up to `reach` pixels each way, repeating its edges.
Tensor shift_randomly(const Tensor& images, int64_t reach, Random random);

/// Mirrors half of the images for which `allowed` is true.
Tensor mirror_randomly(const Tensor& images, const Tensor& allowed, Random random);

/// Turns square images by `turns` (one for each, 0 to 3) quarter turns.
Tensor turn(const Tensor& images, const Tensor& turns);

}  // namespace reverie
