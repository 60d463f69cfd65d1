#pragma once

#include "core/random.hpp"
#include "core/secret.hpp"

// Each takes and returns [images, height, width, channels] bytes, with no work per image.

namespace reverie {

/// Moves each image by up to `reach` pixels each way, repeating its edges.
Tensor shift_randomly(const Tensor& images, int64_t reach, Random random);

/// Mirrors half of the images for which `allowed` is true.
Tensor mirror_randomly(const Tensor& images, const Tensor& allowed, Random random);

/// Gives each image a random affine map, whose terms deviate by `strength` (a shift of 1 is half
/// the side), and a smooth elastic distortion of half that.
Tensor warp_randomly(const Tensor& images, double strength, const Secret& secret);

/// Turns square images by `turns` (one for each, 0 to 3) quarter turns.
Tensor turn(const Tensor& images, const Tensor& turns);

}  // namespace reverie
