#pragma once

#include "core/engine.hpp"
#include "core/random.hpp"

// Features that were made from scratch keep nearly all of an image. An exact covariance then gives
// its images away, since each lies in its span, and so does the mean of a few. docs/privacy.md has
// the measurements behind the two remedies here.

namespace reverie {

/// The most images that main_directions() takes at once.
inline constexpr int64_t kMostVeiledImages = 4096;

/// Far fewer rows than `centred`, [images, features], with nearly the same product rows' x rows.
/// No single image lies in their span.
Tensor main_directions(const Tensor& centred, Random secret, const Engine& engine);

/// Noise for the mean of `images` images: none from ten on, and else too much to see any through.
Tensor noise_for_mean(const Tensor& mean, int64_t images, Random secret);

}  // namespace reverie
