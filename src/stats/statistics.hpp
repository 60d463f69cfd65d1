#pragma once

#include "stats/class_part.hpp"
#include "stats/packed_rows.hpp"

namespace reverie {

/// For each new class, the positions of the old ones that it is made of.
using ClassGroups = std::vector<std::vector<int64_t>>;

/// A list of ClassPart, with one tensor for each field, so that thousands cost no more calls than
/// ten. It lives on the CPU, and no tensor of it is ever written to.
struct Statistics {
  Tensor counts;
  Tensor means;
  PackedRows directions;
  PackedRows probes;
  Tensor missed;
  Tensor distances;
  PackedRows jitter;
  PackedRows pulls;
  Tensor inherited;
  Tensor noise;
  /// Format 1 and private models keep only one covariance for all classes. This is its lower
  /// triangle, row by row, for as long as any part inherits from it; else it is empty.
  Tensor inherited_covariance = at::empty({0});

  static Statistics of(const std::vector<ClassPart>& parts, int64_t features);

  int64_t size() const { return counts.size(0); }
  int64_t features() const { return means.size(1); }

  ClassPart part(int64_t position) const;

  /// These parts, in this order.
  Statistics select(const Tensor& positions) const;

  /// The share of the variance that lies in the first `count` features, as the probes show it.
  double share_of_first(int64_t count) const;

  /// Of the first `count` features. The variances that are kept only as totals are estimated.
  Statistics narrowed(int64_t count) const;

  /// The parts of `other` after these.
  Statistics followed_by(const Statistics& other) const;

  /// With each of `parts` in the place of the one at its position.
  Statistics with(const std::map<int64_t, ClassPart>& parts) const;

  /// Joins, reorders and drops parts. An empty group gives a part without images.
  Statistics regrouped(const ClassGroups& groups, PartLimits limits) const;

  /// Throws unless the tensors, which came from a file, agree on `parts` parts.
  void validate(int64_t parts) const;

  Slots slots(const std::string& name);
};

}  // namespace reverie
