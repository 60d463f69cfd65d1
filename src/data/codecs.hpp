#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "data/samples.hpp"
#include "reverie/dataset.hpp"
#include "store/files.hpp"

// All that needs libvips, libtiff, zlib or libarchive. The reverie_codecs target implements it.

namespace reverie {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;
inline constexpr int64_t kMaxArrayBytes = int64_t{1} << 34;

/// The size and channels of the image in a file's `bytes`, from its header.
ImageShape probe_image(std::string_view bytes, const PixelRule& rule);

struct DecodedImage {
  Tensor samples;          ///< [height, width, 1 or 3], upright, in the file's own units.
  Tensor opacity = {};     ///< [height, width, 1] from 0 to 1, or undefined if it is opaque.
  std::string doubt = {};  ///< Completes "the image ...", if part of the file was left out.
};

/// It may come reduced, but to no less than twice `wanted`.
DecodedImage decode_image(std::string_view bytes, ImageShape wanted, const PixelRule& rule);

/// Undefined if they are bytes, and else some of the image's samples, unfiltered.
Tensor deep_samples(std::string_view bytes, const PixelRule& rule);

/// A PNG of [rows, columns, height, width, channels] bytes, with a caption beside each row.
std::string encode_sheet(const Tensor& images, const std::vector<std::string>& captions);

/// A PNG of [height, width, channels] bytes, for a data: URL. Empty in a build without codecs.
std::string png_in_base64(const Tensor& pixels);

/// Reads up to `count` more bytes of a file, and fewer only at its end.
using ByteReader = std::function<std::string(std::size_t count)>;

/// A reader over `read`, which fills some of a buffer and returns how much: 0 at the end. Memory
/// grows with what arrives, so a false count in a header allocates nothing.
ByteReader chunked_reader(std::function<std::size_t(char*, std::size_t)> read);

/// A file's contents, or null if there is no such file.
using FileBytes = std::shared_ptr<const std::string>;

using NameFilter = std::function<bool(std::string_view)>;

struct ArchiveContents {
  std::map<std::string, FileBytes> files;  ///< Null for those that were not wanted.
  std::vector<std::string> links;          ///< Symbolic ones, which are never followed.
};

/// Reads a zip or tar archive into memory. Throws if it expands past the limits.
ArchiveContents read_archive(const fs::path& path, const NameFilter& wanted);

std::vector<std::string> zip_entries(const fs::path& path);
ByteReader open_zip_entry(const fs::path& path, const std::string& entry);

/// A zip archive of these files, uncompressed.
std::string zipped(const std::map<std::string, std::string>& files);

/// Opens a file that may be gzipped.
ByteReader open_maybe_gzipped(const fs::path& path);

/// `text` in Unicode's composed form (NFC). Throws if it is not UTF-8.
std::string composed(const std::string& text);

/// A name without what typists vary: case, letter width, and spaces or a full stop at its ends.
std::string loose_name(const std::string& name);

/// A text file's bytes as UTF-8. Throws unless they are UTF-8, or UTF-16 with a byte-order mark.
std::string decode_text_file(const std::string& bytes);

/// With each %XX of a URL replaced by its byte, or as it is if it has a stray %.
std::string percent_decoded(const std::string& text);

std::string to_utf8(const std::u32string& letters);

/// Bytes that are not UTF-8 become U+FFFD.
std::u32string to_utf32(const std::string& text);

std::string sha256(std::string_view bytes);

}  // namespace reverie
