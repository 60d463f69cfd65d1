#pragma once

#include <functional>

#include "stats/statistics.hpp"

namespace reverie {

/// How unlike every class an image is. Its squared distance from a class is that from the class's
/// centre, less the part that lies along the class's own main directions:
///
///   D(x) = |x - centre|^2 - sum_i (v_i . (x - centre))^2 / (|v_i|^2 + missed variance)
///
/// which is the Mahalanobis distance of probabilistic PCA, times its noise variance. The score is
/// the least, over the classes, of (D - offset) / limit: above 1, the image is unknown.
struct Novelty {
  Tensor centres;
  PackedRows directions;  ///< Already divided as in the formula.
  Tensor offsets;         ///< What noise in a centre adds to every distance from it.
  Tensor limits;
  Tensor usual;  ///< [1]: the score of a typical known image.

  static Novelty blank(int64_t features);

  /// The formula with its squares expanded, for x less `origin`. The first rows of `weight` and
  /// `bias` give |x|^2 - |x - centre|^2 + offset for each class, and the rest v_i . (x - centre).
  struct Form {
    Tensor origin;
    Tensor weight;
    Tensor bias;
    Tensor owners;  ///< The class of each direction, in rising order.
    Tensor limits;
  };
  Form form() const;

  /// From [images, features] to [images] scores.
  using Scorer = std::function<Tensor(const Tensor&)>;
  Scorer scorer(at::Device device) const;

  void validate(int64_t classes) const;
  Slots slots(const std::string& name);
};

struct NoveltyOptions {
  double unknown_share = 0;  ///< Of known images.
  double distance = 0;       ///< If not 0, each limit is this multiple of the usual distance.
};

/// `deviations` are each class's draws about its mean that the directions have not seen.
Novelty novelty_of(const Statistics& statistics, const PackedRows& deviations,
                   NoveltyOptions options);

}  // namespace reverie
