// Takes the place of this folder when REVERIE_CODECS is off: plain IDX files and ASCII names only.

#include <algorithm>
#include <memory>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

[[noreturn]] void unavailable(const std::string& action) {
  fail("cannot {}: this build has REVERIE_CODECS off", action);
}

}  // namespace

ImageShape probe_image(std::string_view /*bytes*/, const PixelRule& /*rule*/) {
  unavailable("decode an image");
}

DecodedImage decode_image(std::string_view /*bytes*/, ImageShape /*wanted*/,
                          const PixelRule& /*rule*/) {
  unavailable("decode an image");
}

Tensor deep_samples(std::string_view /*bytes*/, const PixelRule& /*rule*/) {
  unavailable("decode an image");
}

std::string encode_sheet(const Tensor& /*images*/, const std::vector<std::string>& /*captions*/) {
  unavailable("write a PNG");
}

std::string png_in_base64(const Tensor& /*pixels*/) {
  return "";
}

std::string zipped(const std::map<std::string, std::string>& /*files*/) {
  unavailable("write a zip archive");
}

std::u32string to_utf32(const std::string& text) {
  return {text.begin(), text.end()};
}

ByteReader open_maybe_gzipped(const fs::path& path) {
  const auto bytes = std::make_shared<const std::string>(read_file(path));
  if (bytes->starts_with("\x1f\x8b")) unavailable(fmt::format("unzip '{}'", path.string()));
  return [bytes, done = std::size_t{0}](std::size_t count) mutable {
    std::string part = bytes->substr(done, count);
    done += part.size();
    return part;
  };
}

std::string composed(const std::string& text) {
  if (std::ranges::any_of(text, [](unsigned char byte) { return byte > 0x7f; })) {
    unavailable("take a class name that is not ASCII");
  }
  return text;
}

ArchiveContents read_archive(const fs::path& path, const NameFilter& /*wanted*/) {
  unavailable(fmt::format("read '{}'", path.string()));
}

std::vector<std::string> zip_entries(const fs::path& path) {
  unavailable(fmt::format("read '{}'", path.string()));
}

ByteReader open_zip_entry(const fs::path& path, const std::string& /*entry*/) {
  unavailable(fmt::format("read '{}'", path.string()));
}

std::string decode_text_file(const std::string& /*bytes*/) {
  unavailable("read a list of images");
}

std::string percent_decoded(const std::string& /*text*/) {
  unavailable("read a list of images");
}

std::string to_utf8(const std::u32string& /*letters*/) {
  unavailable("read Unicode");
}

std::string loose_name(const std::string& name) {
  return ascii_lower(name);
}

std::string sha256(std::string_view /*bytes*/) {
  unavailable("check a download");
}

}  // namespace reverie
