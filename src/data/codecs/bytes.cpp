#include <glib.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

using GlibText = std::unique_ptr<char, decltype(&g_free)>;

constexpr std::size_t kChunkBytes = std::size_t{1} << 20U;

}  // namespace

ByteReader open_maybe_gzipped(const fs::path& path) {
  require_readable(path);
  const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("cannot open '{}'", path.string());
  return [file, path](std::size_t count) {
    // In chunks, so that a false count in a header allocates nothing.
    std::string bytes;
    while (bytes.size() < count) {
      const std::size_t filled = bytes.size();
      const std::size_t wanted = std::min(kChunkBytes, count - filled);
      bytes.resize(filled + wanted);
      const std::size_t got = gzfread(&bytes[filled], 1, wanted, file.get());
      int status = Z_OK;
      gzerror(file.get(), &status);
      if (status != Z_OK) fail("cannot read '{}': it is damaged or cut short", path.string());
      bytes.resize(filled + got);
      if (got < wanted) break;
    }
    return bytes;
  };
}

std::string composed(const std::string& text) {
  if (g_utf8_validate(text.data(), std::ssize(text), nullptr) == 0) {
    const GlibText shown(g_utf8_make_valid(text.data(), std::ssize(text)), g_free);
    fail("the name '{}' is not valid UTF-8", shown.get());
  }
  return GlibText(g_utf8_normalize(text.c_str(), -1, G_NORMALIZE_NFC), g_free).get();
}

std::string sha256(std::string_view bytes) {
  return GlibText(
             g_compute_checksum_for_data(
                 G_CHECKSUM_SHA256, reinterpret_cast<const guchar*>(bytes.data()), bytes.size()),
             g_free)
      .get();
}

}  // namespace reverie
