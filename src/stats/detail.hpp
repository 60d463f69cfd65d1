#pragma once

#include "stats/covariance.hpp"

namespace reverie {

/// The weight for the features after the main ones under which the probes promise the fewest
/// errors. Middle layers tell textures apart, and on other images, or few, they mostly add noise.
double choose_detail(const Statistics& statistics, RidgeOptions options);

}  // namespace reverie
