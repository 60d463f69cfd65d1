#pragma once

#include <array>
#include <cstdint>

// Every constant of the statistics and the head that was chosen on data and not derived. None of
// them acts on a stored model's answers: the solved head is in the file. Those that are defaults of
// options are swept by `bench/streams.py --sweep`.

namespace reverie::fitted {

// What a class keeps.

/// Each direction that a class keeps makes its training images easier to tell from others. Among
/// its first images, a direction is mostly one image's own, so those earn none.
inline constexpr int64_t kImagesWithoutDirections = 19;
inline constexpr int64_t kImagesPerDirection = 2;
/// Beyond this many, a direction takes more images.
inline constexpr int64_t kUsualDirections = 32;
inline constexpr int64_t kImagesPerFurtherDirection = 40;
/// Features from scratch keep nearly all of an image, and more directions let it be rebuilt.
inline constexpr int64_t kImagesPerDirectionFromScratch = 8;
inline constexpr int64_t kMostDirections = 176;
inline constexpr int64_t kImagesPerProbe = 20;
inline constexpr int64_t kMostProbes = 8;

/// A row that comes of fewer new images than this would be nearly one image's own, so it is mixed
/// with noise, which takes this share of its squared length. From scratch they are blurred too.
inline constexpr int64_t kLeastImagesToMix = 5;
inline constexpr double kNoiseShare = 0.5;

// Small classes from scratch, which are also seen through random warps.

inline constexpr int64_t kBlurredImages = 5;    ///< The first of a class enter only as warps.
inline constexpr int64_t kJitteredImages = 16;  ///< The first of a class show what warps do.
inline constexpr int64_t kJitteredClass = 64;   ///< A class this large needs neither.
inline constexpr int64_t kWarpsPerImage = 12;
inline constexpr int64_t kJitterRows = 5;
inline constexpr double kWarpStrength = 0.08;
inline constexpr double kJitterImages = 4;     ///< The jitter weighs as much as this many images.
inline constexpr double kJitterMissed = 0.25;  ///< The share of it that its few rows miss.

// The shared covariance.

/// A class of n images weighs n / (n + this).
inline constexpr double kImagesForHalfWeight = 10;
/// The ridge is the variance that the directions miss, times 0.35 + 3 x 128 / (128 + n), for
/// classes of n images on average.
inline constexpr double kLargeClassRidge = 0.35;
inline constexpr double kSmallClassRidge = 3;
inline constexpr double kImagesForHalfRidge = 128;
/// The least ridge, as a share of the mean variance times features over images.
inline constexpr double kLeastShrinkage = 0.01;
/// Where no class has two images, this share of the means' variance is taken to be within classes.
inline constexpr double kWithinShare = 0.6;

// The weight of a backbone's middle layers.

inline constexpr std::array kDetailWeights = {0.3, 1.4, 3.2};
inline constexpr double kDetailSpread =
    1.3;  ///< Widens the probes, for real images' heavier tails.
/// A weight whose error is larger by this share counts 1 / e as much.
inline constexpr double kDetailSoftness = 0.03;
inline constexpr double kErrorOfNoConcern = 0.002;

// Each class's own Gaussian.

inline constexpr int64_t kOwnDirections = 12;
inline constexpr double kOwnShare = 0.3;

// Feature replay.

/// Real classes have heavier tails than Gaussians. Draws with this much more deviation are
/// misclassified about as often as real images are.
inline constexpr double kReplaySpread = 1.55;
/// Draws from few probes have heavy tails already, so a class without any gets only this share of
/// the widening.
inline constexpr double kLeastWidening = 0.45;
/// A covariance that all classes share lacks the directions in which each is confused.
inline constexpr double kInheritedSpread = 1.2;
/// Features made from scratch of colour images have heavier tails still, in classes of any size.
inline constexpr double kLeastSpreadOfColourFromScratch = 1.95;
/// A class is rare under this many images, if it is also under a quarter of the usual size.
inline constexpr double kRareImages = 32;
/// The share of the other classes' draws that all rare classes together may take.
inline constexpr double kRareCost = 0.015;
/// Beyond this many rare classes, that share grows with the root of their number, to this multiple.
inline constexpr double kFewRareClasses = 5;
inline constexpr double kMostRareCosts = 3;
/// The most that a rare class gets back, as a multiple of its mean's expected error.
inline constexpr double kMostRareCredit = 1.5;

// Differential privacy.

/// The shares of mu squared that go to the counts and to the scatter. The sums get the rest.
inline constexpr double kCountShare = 0.1;
inline constexpr double kScatterShare = 0.28;
/// The variance taken to be missed: this share of that within classes, plus this multiple of the
/// noise in a mean.
inline constexpr double kPrivateRidge = 0.15;
inline constexpr double kRidgePerNoise = 16;
/// Replayed features vary by this share of the way to the nearest other class.
inline constexpr double kTowardsNeighbour = 0.12;

// Novelty.

/// The share of known images that may be called unknown.
inline constexpr double kUnknownShare = 0.015;
/// The usual coefficient of variation of squared distances, and how many images that is worth.
inline constexpr double kUsualVariation = 0.45;
inline constexpr double kVariationImages = 20;

}  // namespace reverie::fitted
