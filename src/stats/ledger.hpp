#pragma once

#include "stats/private_release.hpp"

namespace reverie {

inline constexpr int64_t kUntagged = 0;

/// All of a model's statistics: a part for each class and tag. No part depends on another's images,
/// so deleting one leaves the statistics of a model that never saw them.
struct Ledger {
  Statistics parts;  ///< In the order of their classes, and then of their tags.
  Tensor classes;
  Tensor tags;
  NoisyScatters scatters;  ///< Only a private model has any.

  /// One untagged part for each class.
  static Ledger of(Statistics by_class);

  /// Each class's images, for this many classes.
  Tensor counts(int64_t class_count) const;

  /// One part for each class: its tags' parts joined, with their pulls.
  Statistics by_class(PartLimits limits) const;

  /// This tag's part of each class, without images where it has none.
  Statistics of_tag(int64_t tag, int64_t class_count) const;

  /// With these, as of_tag() gives them, in the place of the tag's parts.
  Ledger with_tag(int64_t tag, const Statistics& own) const;

  /// With each class's mean moved by its row of `shifts`, on the account of `tag`.
  Ledger shifted(int64_t tag, const Tensor& shifts) const;

  /// This may leave classes without parts, which regrouped() must then drop.
  Ledger without_tag(int64_t tag) const;

  /// Joins, reorders and drops classes. Tags stay apart.
  Ledger regrouped(const ClassGroups& groups, PartLimits limits) const;

  /// See Statistics::narrowed().
  Ledger narrowed(int64_t features) const;

  /// The classes of `other` after these `class_count`.
  Ledger followed_by(const Ledger& other, int64_t class_count) const;

  /// Throws unless the tensors, which came from a file, agree on this many classes.
  void validate(int64_t class_count) const;

  Slots slots(const std::string& name);
};

}  // namespace reverie
