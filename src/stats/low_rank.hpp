#pragma once

#include "core/tensor.hpp"

namespace reverie {

/// At most `count` rows whose product rows' x rows is nearest to that of `rows`: the principal
/// axes, each times its singular value, the longest first. A large matrix is first sketched by a
/// randomised range finder (Halko, Martinsson and Tropp), whose products run at `precision`.
Tensor principal_rows(const Tensor& rows, int64_t count, at::ScalarType precision = at::kFloat);

}  // namespace reverie
