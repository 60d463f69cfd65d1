#pragma once

#include "nets/network.hpp"

// Losses that teach a generator from a frozen classifier. Equation numbers are the DFGR paper's.

namespace reverie {

/// Equation 3, and one layer's term of equation 2.
Tensor moment_distance(const Moments& found, const Moments& wanted);

/// Equation 2.
Tensor batch_norm_loss(const std::vector<NormObservation>& layers);

/// Equations 4 and 5: the moments of a batch with these labels, from those of each class.
Moments merge_moments(const Moments& of_classes, const Tensor& labels);

/// Equation 6, between paired images, each taken as a softmax over its pixels.
Tensor diversity_loss(const Tensor& first, const Tensor& second);

/// Equation 6 on two thirds of each half of a batch.
Tensor diversity_loss(const Tensor& images, Random random);

/// Equation 7, as a mean, with a 3x3 Gaussian and reflected edges.
Tensor smoothing_loss(const Tensor& images);

/// DFCIL's: the mean, over layers and channels, of the Kullback-Leibler divergence from the
/// Gaussian of the running moments to that of the batch.
Tensor batch_norm_divergence(const std::vector<NormObservation>& layers);

/// Cross-entropy against the classifier's own choice.
Tensor confidence_loss(const Tensor& logits, double temperature = 1);

/// The negative entropy, in nats, of the batch's mean prediction.
Tensor balance_loss(const Tensor& logits);

/// MFGR's: the size of the mean step between neighbouring pixels, averaged over four directions.
Tensor variation_loss(const Tensor& images);

/// The five terms of equation 8, or their weights.
template <class Value>
struct GeneratorLosses {
  Value cross_entropy;
  Value features;
  Value batch_norm;
  Value diversity;
  Value smoothing;
};

/// Equation 8. Its last three terms are equation 11.
Tensor total_loss(const GeneratorLosses<Tensor>& terms, const GeneratorLosses<double>& weights);

/// A Gaussian with a covariance of low rank.
struct LowRankGaussian {
  Tensor mean;
  Tensor factor;  ///< [values, rank]. The covariance is factor x factor transposed.

  /// The mean and the `rank` main directions of [samples, values].
  static LowRankGaussian fit(const Tensor& samples, int64_t rank);
};

/// The squared Frechet distance from the Gaussian of [samples, values] to `wanted`.
Tensor frechet_distance(const Tensor& samples, const LowRankGaussian& wanted);

}  // namespace reverie
