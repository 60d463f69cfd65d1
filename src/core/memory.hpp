#pragma once

#include <cstdint>
#include <string>

namespace reverie {

/// The bytes that this process could still take, within the machine, its control group and its
/// resource limits.
std::int64_t available_memory();

/// Throws if `bytes` more would not fit. `what` names the job, and `advice` says how to shrink it.
void require_memory(double bytes, const std::string& what, const std::string& advice);

}  // namespace reverie
