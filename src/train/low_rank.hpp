#pragma once

#include "core/random.hpp"

// A few rows that stand for many: they have nearly the same product rows' x rows.

namespace reverie {

/// `count` mixtures of the rows, which span about their strongest directions.
Tensor mixed_rows(const Tensor& rows, int64_t count, Random random, at::ScalarType precision);

/// The `count` strongest directions, at right angles, the longest first. Zeros fill up.
Tensor principal_rows(const Tensor& rows, int64_t count);

/// Rounded to fp16, in which a class's directions are stored.
Tensor halved(const Tensor& values);

}  // namespace reverie
