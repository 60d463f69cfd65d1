#include <glib.h>
#include <zlib.h>

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

using GlibText = std::unique_ptr<char, decltype(&g_free)>;

constexpr std::size_t kChunkBytes = std::size_t{1} << 20U;

}  // namespace

ByteReader chunked_reader(std::function<std::size_t(char*, std::size_t)> read) {
  return [read = std::move(read)](std::size_t count) {
    std::string bytes;
    for (std::size_t got = 1; got > 0 && bytes.size() < count;) {
      const std::size_t filled = bytes.size();

      bytes.resize(filled + std::min(kChunkBytes, count - filled));
      got = read(&bytes[filled], bytes.size() - filled);
      bytes.resize(filled + got);
      // Not before, so that a false header is reported as that. Growing a string copies it.
      if (filled < kChunkBytes && bytes.size() >= kChunkBytes)
        require_memory(2 * static_cast<double>(count), "reading this array",
                       "split it into several tasks");
    }
    return bytes;
  };
}

ByteReader open_maybe_gzipped(const fs::path& path) {
  require_readable(path);
  const std::shared_ptr<gzFile_s> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail("cannot open '{}'", path.string());
  return chunked_reader([file, path](char* into, std::size_t count) {
    const std::size_t got = gzfread(into, 1, count, file.get());
    int status = Z_OK;
    gzerror(file.get(), &status);
    if (status != Z_OK) fail("cannot read '{}': it is damaged or cut short", path.string());
    return got;
  });
}

std::string decode_text_file(const std::string& bytes) {
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const GlibText text(g_convert(bytes.data(), std::ssize(bytes), "UTF-8", wide ? "UTF-16" : "UTF-8",
                                nullptr, nullptr, nullptr),
                      g_free);
  if (!text || (!wide && bytes.contains('\0'))) {
    fail("it is not UTF-8 text; save it as \"CSV UTF-8\"");
  }
  const std::string_view decoded = text.get();
  return std::string(decoded.substr(decoded.starts_with("\xef\xbb\xbf") ? 3 : 0));
}

std::string percent_decoded(const std::string& text) {
  const GlibText decoded(g_uri_unescape_string(text.c_str(), nullptr), g_free);
  return decoded ? decoded.get() : text;
}

std::u32string to_utf32(const std::string& text) {
  const std::unique_ptr<char, decltype(&g_free)> valid(g_utf8_make_valid(text.c_str(), -1), g_free);
  std::u32string letters;
  for (const char* at = valid.get(); *at != 0; at = g_utf8_find_next_char(at, nullptr))
    letters += static_cast<char32_t>(g_utf8_get_char(at));
  return letters;
}

std::string to_utf8(const std::u32string& letters) {
  const std::vector<gunichar> points(letters.begin(), letters.end());
  if (points.empty()) return "";
  const GlibText text(g_ucs4_to_utf8(points.data(), std::ssize(points), nullptr, nullptr, nullptr),
                      g_free);
  if (!text) fail("a name is not valid Unicode");
  return text.get();
}

std::string composed(const std::string& text) {
  if (g_utf8_validate(text.data(), std::ssize(text), nullptr) == 0) {
    const GlibText shown(g_utf8_make_valid(text.data(), std::ssize(text)), g_free);
    fail("the name '{}' is not valid UTF-8", shown.get());
  }
  return GlibText(g_utf8_normalize(text.c_str(), -1, G_NORMALIZE_NFC), g_free).get();
}

std::string loose_name(const std::string& name) {
  const GlibText narrow(g_utf8_normalize(name.c_str(), -1, G_NORMALIZE_NFKC), g_free);
  std::string loose(trim(GlibText(g_utf8_casefold(narrow.get(), -1), g_free).get()));
  if (loose.ends_with('.')) loose.pop_back();
  return loose;
}

std::string sha256(std::string_view bytes) {
  return GlibText(
             g_compute_checksum_for_data(
                 G_CHECKSUM_SHA256, reinterpret_cast<const guchar*>(bytes.data()), bytes.size()),
             g_free)
      .get();
}

}  // namespace reverie
