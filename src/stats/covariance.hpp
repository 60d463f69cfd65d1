#pragma once

#include "core/random.hpp"
#include "stats/statistics.hpp"

namespace reverie {

/// Rows of a PackedRows, each with a weight. They stand for the sum of weight x row' x row.
struct WeightedRows {
  PackedRows rows;
  Tensor weights;

  double trace() const;
};

/// A covariance R'R + S + ridge x I, factored for solving, where R is rows and S a packed symmetric
/// matrix. With fewer rows than features and no S, it factors the small matrix RR' + ridge x I and
/// uses Woodbury's identity.
class Covariance {
 public:
  /// `packed` may be empty. If there are `weights`, each feature's ridge is divided by the square
  /// of its own.
  Covariance(const WeightedRows& rows, const Tensor& packed, double ridge, Tensor weights = {});

  /// [vectors, features] times the inverse. It has a gradient.
  Tensor solve(const Tensor& vectors) const;

  /// x' S^-1 x for each row x, at half the cost of solve().
  Tensor squared_lengths(const Tensor& vectors) const;

  /// [count, features] draws from the Gaussian.
  Tensor draw(int64_t count, Random random) const;

  /// Of the inverse, by Hutchinson's estimator.
  double inverse_trace() const;

  void move_to(at::Device device);

 private:
  int64_t features_;
  double ridge_;
  Tensor weights_;
  Tensor rows_;    ///< Only for Woodbury's identity.
  Tensor factor_;  ///< Cholesky's.
};

/// How strongly to regularise the shared covariance.
struct RidgeOptions {
  double factor = 1;     ///< Multiplies the ridge that the statistics call for.
  double shrinkage = 0;  ///< If not 0, adds this x features / images x the mean variance.
  /// If not 0, the ridge is set for this many features, and those after them are detail.
  int64_t main_features = 0;
  double detail = 0;  ///< How much detail weighs beside them. At 0, solve_head() chooses.
};

/// The weighted mean of the classes' covariances. A class of n images weighs n / (n + 10), so large
/// classes weigh alike, and one of a few images, whose covariance is mostly error, weighs little.
/// The ridge stands for the variance that the classes' directions miss.
Covariance shared_covariance(const Statistics& statistics, RidgeOptions options);

/// The total variance within a class, as far as the means alone suggest it.
double variance_suggested_by_means(const Statistics& statistics);

}  // namespace reverie
