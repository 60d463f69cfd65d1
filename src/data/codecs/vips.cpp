#include "data/codecs/vips.hpp"

#include <gmodule.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "store/bundle.hpp"

namespace reverie {

void start_vips() {
  static const bool started = [] {
    if (VIPS_INIT("reverie") != 0) return false;
    if (const auto heif = bundled_file("vips-heif.so")) {
      if (g_module_open(heif->c_str(), G_MODULE_BIND_LOCAL) == nullptr) return false;
    }
    vips_cache_set_max(0);  // The cache would keep pixels and open files after learn() returns.
    // Decoders chatter about harmless oddities; real faults arrive as errors.
    g_log_set_handler(
        "VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {},
        nullptr);
    return true;
  }();
  if (!started) fail("cannot start libvips: {}", vips_error_buffer());
}

std::shared_mutex& vips_errors() {
  static std::shared_mutex mutex;
  return mutex;
}

std::string vips_message(const vips::VError& error) {
  constexpr std::size_t kMostLines = 2;  // The first may be a warning that came before the fault.
  const std::string message = error.what();
  vips_error_clear();
  std::vector<std::string_view> lines;
  for (const std::string_view line : split(message, '\n')) {
    if (!line.empty() && lines.size() < kMostLines && !std::ranges::contains(lines, line))
      lines.push_back(line);
  }
  return fmt::format("{}", fmt::join(lines, "; "));
}

}  // namespace reverie
