#include "core/memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <optional>

#include "core/fail.hpp"

namespace reverie {
namespace {

/// The number after the word `key` in a file of the kernel's, or its first if there is no key.
std::optional<std::int64_t> number_in(const char* path, const std::string& key = "") {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  std::int64_t number = 0;
  return file >> number ? std::optional(number) : std::nullopt;
}

}  // namespace

std::int64_t available_memory() {
  constexpr std::int64_t kKibibyte = 1024;
  const auto own = [](const char* key) {
    return number_in("/proc/self/status", key).value_or(0) * kKibibyte;
  };
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  if (const auto free = number_in("/proc/meminfo", "MemAvailable:")) {
    bytes = (*free + number_in("/proc/meminfo", "SwapFree:").value_or(0)) * kKibibyte;
  }
  if (const auto group = number_in("/sys/fs/cgroup/memory.max"))
    bytes = std::min(bytes, *group - own("RssAnon:"));
  for (const auto& [resource, used] : {std::pair(RLIMIT_AS, "VmSize:"), {RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      bytes = std::min(bytes, static_cast<std::int64_t>(limit.rlim_cur) - own(used));
    }
  }
  return std::max<std::int64_t>(bytes, 0);
}

void require_memory(double bytes, const std::string& what, const std::string& advice) {
  constexpr double kNotWorthChecking = 1 << 26;
  if (bytes < kNotWorthChecking) return;
  const auto available = static_cast<double>(available_memory());
  if (bytes > available)
    fail("{} needs about {:.1f} GB of memory, and {:.1f} GB is free; {}", what, bytes / 1e9,
         available / 1e9, advice);
}

}  // namespace reverie
