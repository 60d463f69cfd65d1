#pragma once

#include <c10/core/Device.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

namespace reverie {

/// The tightest limit on the memory of this process's control group, by the files under `root`.
std::optional<std::int64_t> control_group_limit(const std::filesystem::path& root);

/// The bytes that this process could still take, within the machine, its control group and its
/// resource limits, or on a GPU.
std::int64_t available_memory(c10::Device device = c10::kCPU);

/// Throws if `bytes` more would not fit. `what` names the job, and `advice` says how to shrink it.
void require_memory(double bytes, const std::string& what, const std::string& advice,
                    c10::Device device = c10::kCPU);

}  // namespace reverie
