#include "data/codecs/tiff.hpp"

#include <tiffio.h>

#include <algorithm>
#include <cstdint>
#include <memory>

namespace reverie {
namespace {

constexpr int kMostCountedPages = 1000;

struct Cursor {
  std::string_view bytes;
  toff_t at = 0;
};

tmsize_t read(thandle_t handle, void* into, tmsize_t count) {
  auto& file = *static_cast<Cursor*>(handle);
  const std::size_t got = file.bytes.copy(static_cast<char*>(into), count,
                                          std::min<std::size_t>(file.at, file.bytes.size()));
  file.at += got;
  return static_cast<tmsize_t>(got);
}

toff_t size(thandle_t handle) {
  return static_cast<Cursor*>(handle)->bytes.size();
}

toff_t seek(thandle_t handle, toff_t offset, int from) {
  auto& file = *static_cast<Cursor*>(handle);
  if (from != SEEK_SET) offset += from == SEEK_CUR ? file.at : size(handle);
  return file.at = offset;
}

std::pair<std::uint32_t, std::uint32_t> page_size(TIFF* tiff) {
  std::pair<std::uint32_t, std::uint32_t> sides;
  TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &sides.first);
  TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &sides.second);
  return sides;
}

}  // namespace

TiffLayout TiffLayout::of(std::string_view bytes) {
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  // libvips reports any fault when it reads the same file.
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), ignore, nullptr);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), ignore, nullptr);
  Cursor cursor{bytes};
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(
      TIFFClientOpenExt(
          "image", "rm", &cursor, read, read, seek, [](thandle_t) { return 0; }, size, nullptr,
          nullptr, options.get()),
      TIFFClose);
  TiffLayout layout;
  if (!tiff) return layout;

  std::uint16_t bands = 0;
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff.get(), TIFFTAG_SAMPLESPERPIXEL, &bands);
  TIFFGetField(tiff.get(), TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  for (int i = 0; i < extras; ++i) {
    if (kinds[i] != EXTRASAMPLE_UNSPECIFIED) layout.alpha_bands.push_back(bands - extras + i);
  }
  const auto first = page_size(tiff.get());
  for (int i = 1; i < kMostCountedPages && TIFFReadDirectory(tiff.get()) != 0; ++i)
    layout.pages += page_size(tiff.get()) == first ? 1 : 0;
  return layout;
}

}  // namespace reverie
