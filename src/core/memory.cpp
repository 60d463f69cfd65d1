#include "core/memory.hpp"

#include <ATen/Context.h>
#include <ATen/DeviceAccelerator.h>
#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

/// The number after the word `key` in a file of the kernel's, or its first if there is no key.
std::optional<std::int64_t> number_in(const std::filesystem::path& path,
                                      const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::optional<std::int64_t> control_group_limit(const std::filesystem::path& root) {
  std::optional<std::int64_t> least;
  std::ifstream groups(root / "proc/self/cgroup");
  // "0::PATH" in version 2, and "N:CONTROLLERS:PATH" in version 1.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    const bool is_unified = controllers.empty();
    if (!is_unified && !std::ranges::contains(split(controllers, ','), "memory")) continue;
    const std::filesystem::path top = root / "sys/fs/cgroup" / controllers;
    // A group is held to its ancestors' limits too, and a container sees its own at the top.
    for (auto group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const auto limit =
          number_in(top / group / (is_unified ? "memory.max" : "memory.limit_in_bytes"));
      if (limit) least = std::min(*limit, least.value_or(*limit));
      if (group.empty()) break;
    }
  }
  return least;
}

std::int64_t available_memory(c10::Device device) {
  if (!device.is_cpu()) {
    at::globalContext().lazyInitDevice(device.type());
    at::accelerator::emptyCache();
    return static_cast<std::int64_t>(at::accelerator::getMemoryInfo(device.index()).first);
  }
  constexpr std::int64_t kKibibyte = 1024;
  const auto own = [](const char* key) {
    return number_in("/proc/self/status", key).value_or(0) * kKibibyte;
  };
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  if (const auto free = number_in("/proc/meminfo", "MemAvailable:")) {
    bytes = (*free + number_in("/proc/meminfo", "SwapFree:").value_or(0)) * kKibibyte;
  }
  if (const auto group = control_group_limit("/"))
    bytes = std::min(bytes, *group - own("RssAnon:"));
  for (const auto& [resource, used] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      bytes = std::min(bytes, static_cast<std::int64_t>(limit.rlim_cur) - own(used));
    }
  }
  return std::max<std::int64_t>(bytes, 0);
}

void require_memory(double bytes, const std::string& what, const std::string& advice,
                    c10::Device device) {
  constexpr double kNotWorthChecking = 1 << 26;
  if (bytes < kNotWorthChecking) return;
  const auto available = static_cast<double>(available_memory(device));
  if (bytes > available)
    fail("{} needs about {:.1f} GB of memory, and {:.1f} GB is free; {}", what, bytes / 1e9,
         available / 1e9, advice);
}

}  // namespace reverie
