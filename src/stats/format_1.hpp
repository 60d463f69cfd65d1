#pragma once

#include "stats/head.hpp"

namespace reverie {

/// Rewrites the statistics and the head of a format 1 model as they are
/// stored today. Nothing is solved, so it answers as it did. `unknown_distance` is its setting.
void upgrade_format_1(NamedTensors& tensors, double unknown_distance);

}  // namespace reverie
