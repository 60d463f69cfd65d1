#pragma once

#include "nets/network.hpp"
#include "stats/covariance.hpp"
#include "stats/fitted.hpp"
#include "stats/novelty.hpp"

namespace reverie {

/// A Gaussian classifier with equal priors, solved from class statistics alone. Each class has the
/// shared covariance, widened along its own main directions if it has any.
struct Head {
  Quadratic logits;  ///< Its projections are held in fp16.
  Novelty novelty;
  /// For each class, the share of its replayed features that the head names rightly, or -1 if none
  /// were drawn.
  Tensor recalls;
  Tensor rivals;  ///< For each class, the one that took most of the rest, or -1.

  /// Novelty reads only the main features. 0 stands for all.
  static Head blank(int64_t features, int64_t main_features = 0);

  int64_t classes() const { return logits.linear.bias.size(0); }

  /// `logits`, ready to run.
  Quadratic layer() const;

  /// Throws unless the tensors, which came from a file, agree on this many classes.
  void validate(int64_t expected) const;

  Slots slots(const std::string& name);
};

struct HeadOptions {
  RidgeOptions ridge;
  int64_t own_directions = fitted::kOwnDirections;
  double own_share = fitted::kOwnShare;
  double replay_spread = fitted::kReplaySpread;
  double least_spread = 0;
  double rare_cost = fitted::kRareCost;
  NoveltyOptions novelty = {.unknown_share = fitted::kUnknownShare};
};

/// The result does not depend on the order of the classes. It is on the CPU.
Head solve_head(const Statistics& statistics, const HeadOptions& options, const Engine& engine);

/// The share of features replayed from `statistics` that `head` names rightly.
double replayed_accuracy(const Statistics& statistics, const Head& head, const HeadOptions& options,
                         const Engine& engine);

}  // namespace reverie
