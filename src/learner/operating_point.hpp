#pragma once

#include "core/tensor.hpp"
#include "reverie/operating_point.hpp"

namespace reverie {

/// For each class, its bias and the log of its prior over an equal share.
Tensor logit_offsets(const OperatingPoint& point, const std::vector<std::string>& classes);

/// Throws unless its numbers are in range, and it names only these classes.
void validate(const OperatingPoint& point, const std::vector<std::string>& classes);

/// Whether part of it was measured on held-out images, and so suits only the model of that time.
inline bool has_thresholds(const OperatingPoint& point) {
  return !point.biases.empty() || point.least_confidence > 0;
}

/// For classes that each get the name at their position. Classes of one name join, and "" drops
/// one.
OperatingPoint renamed(const OperatingPoint& point, const std::vector<std::string>& classes,
                       const std::vector<std::string>& names);

}  // namespace reverie
