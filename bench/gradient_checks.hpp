#pragma once

#include "store/files.hpp"

namespace reverie {

/// For twins/check.py: each training case's tensors, inputs, loss and gradients, from the fused
/// operations in fp32.
void write_gradient_checks(const fs::path& folder);

}  // namespace reverie
