#pragma once

#include <cstdint>

#include "reverie/options.hpp"

namespace reverie {

/// The runtime, made to append the losses of task number `task` to its metrics file, if it has one.
Runtime with_metrics_log(Runtime runtime, std::int64_t task);

}  // namespace reverie
