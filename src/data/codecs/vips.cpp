#include "data/codecs/vips.hpp"

#include "core/fail.hpp"

namespace reverie {

void start_vips() {
  static const bool started = [] {
    if (VIPS_INIT("reverie") != 0) return false;
    vips_cache_set_max(0);  // The cache would keep pixels and open files after learn() returns.
    // Decoders chatter about harmless oddities; real faults arrive as errors.
    g_log_set_handler(
        "VIPS", G_LOG_LEVEL_WARNING, [](const char*, GLogLevelFlags, const char*, void*) {},
        nullptr);
    return true;
  }();
  if (!started) fail("cannot start libvips: {}", vips_error_buffer());
}

std::string vips_message(const vips::VError& error) {
  const std::string message = error.what();
  vips_error_clear();
  return message.substr(0, message.find('\n'));
}

}  // namespace reverie
