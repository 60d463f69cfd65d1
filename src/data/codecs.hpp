#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "reverie/dataset.hpp"
#include "store/files.hpp"

// All that needs libvips or zlib. The reverie_codecs target implements it.

namespace reverie {

inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;

/// The size and channels of an image file, from its header.
ImageShape probe_image(const fs::path& path);

/// An image file as upright, opaque, grey or RGB bytes: [height, width, channels]. It may come
/// reduced, but to no less than twice `wanted`.
Tensor decode_image(const fs::path& path, ImageShape wanted);

/// A PNG of [rows, columns, height, width, channels] bytes, with a caption beside each row.
std::string encode_sheet(const Tensor& images, const std::vector<std::string>& captions);

/// Reads up to `count` more bytes of a file, and fewer only at its end.
using ByteReader = std::function<std::string(std::size_t count)>;

/// Opens a file that may be gzipped.
ByteReader open_maybe_gzipped(const fs::path& path);

/// `text` in Unicode's composed form (NFC). Throws if it is not UTF-8.
std::string composed(const std::string& text);

std::string sha256(std::string_view bytes);

}  // namespace reverie
