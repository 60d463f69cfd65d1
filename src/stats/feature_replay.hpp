#pragma once

#include "nets/network.hpp"
#include "stats/covariance.hpp"

// Features drawn from the classes' stored Gaussians stand in for the images that are gone, as
// DFGR's generated images do. They say how well a head does, and set its biases and temperature.

namespace reverie {

/// For each class, draws about its mean that the head has not been fitted to. Classes that inherit
/// their spread have no probes of their own, and get draws from `covariance`.
PackedRows probes_of(const Statistics& statistics, const Covariance& covariance);

/// The deviations of real images: each probe plus its class's first row of jitter, for the images
/// that entered blurred.
PackedRows with_jitter(const PackedRows& probes, const Statistics& statistics);

/// How much to multiply the replayed logits' deviations from their mean for each class.
struct Spread {
  double full = 1;  ///< For a class with all its probes.
  double least = 0;
};

/// A head's answers to replayed features.
struct Replay {
  Tensor classes;  ///< Those that were drawn from: all, unless there are very many.
  Tensor logits;   ///< [drawn classes, draws, classes]

  static Replay of(const Statistics& statistics, const PackedRows& deviations,
                   const Quadratic& head, Spread spread, const Engine& engine);

  /// [drawn classes, draws]: whether each draw is named rightly.
  Tensor correct() const;

  /// The temperature at which the mean confidence equals the accuracy.
  double calibrating_temperature() const;

  /// How much of its `credits`, from 0 to fitted::kMostRareCredit times, each class may add to its
  /// logit. Others than the `rare` get it once. The rare share the right to take `cost` of the
  /// others' draws, and each may take as many.
  Tensor affordable_credits(const Tensor& credits, const Tensor& rare, double cost) const;
};

}  // namespace reverie
