#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// Groups of rows, with any number in each group. A value takes one byte, and each row has a scale.
struct PackedRows {
  Tensor values;  ///< [rows, features] int8, group after group.
  Tensor scales;  ///< [rows]
  Tensor counts;  ///< [groups]

  /// `groups` groups without rows.
  static PackedRows empty(int64_t groups, int64_t features);

  /// `rows` holds the groups one after another.
  static PackedRows of(const Tensor& rows, Tensor counts);

  /// The rows at these positions, in fp32.
  Tensor rows_at(const Tensor& positions) const;
  Tensor all() const;

  /// The group of each row.
  Tensor owners() const;

  /// These groups in this order, each cut to its first `most` rows.
  PackedRows select(const Tensor& groups, int64_t most = kAll) const;

  /// [groups, most, features]: the first rows of each group, filled up with zeros.
  Tensor padded(int64_t most) const;

  /// With the first `count` values of each row.
  PackedRows narrowed(int64_t count) const {
    return {values.slice(1, 0, count).contiguous(), scales, counts};
  }

  /// The groups of `other` after these.
  PackedRows followed_by(const PackedRows& other) const;

  /// Throws unless the tensors, which came from a file, agree on `groups` groups.
  void validate(int64_t groups) const;

  Slots slots(const std::string& name);

  static constexpr int64_t kAll = int64_t{1} << 40;
};

}  // namespace reverie
