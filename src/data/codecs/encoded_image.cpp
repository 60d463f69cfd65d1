#include "data/codecs/encoded_image.hpp"

#include <array>
#include <cstring>
#include <memory>

#include "core/fail.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

using vips::VImage;

/// The only loaders that ever see a user's file. The content chooses among them, not the name.
const char* find_loader(std::string_view bytes) {
  for (const char* loader : {"jpegload_buffer", "pngload_buffer", "webpload_buffer",
                             "tiffload_buffer", "gifload_buffer", "heifload_buffer"}) {
    if (vips_type_find("VipsForeignLoad", loader) != 0 &&
        vips_foreign_is_a_buffer(loader, bytes.data(), bytes.size()) != 0) {
      return loader;
    }
  }
  if (bytes.starts_with("BM")) return "magickload_buffer";
  if (bytes.size() > 2 && bytes[0] == 'P' && bytes[1] >= '1' && bytes[1] <= '6')
    return "ppmload_source";
  fail("it is not a JPEG, PNG, WebP, TIFF, GIF, HEIC, BMP, PPM or PGM image");
}

void require_pixel_limit(int64_t width, int64_t height) {
  if (width * height > kMaxImagePixels)
    fail("{} x {} pixels is over the limit of {}", width, height, kMaxImagePixels);
}

/// ImageMagick decodes a whole BMP as soon as it is opened.
void check_bmp_header(std::string_view bytes) {
  constexpr std::size_t kFileHeaderBytes = 14;
  constexpr int kOs2HeaderBytes = 12;  // Its sides have 16 bits each.
  std::array<std::int32_t, 3> header{};
  if (bytes.size() < kFileHeaderBytes + sizeof header) fail("it is cut short");
  std::memcpy(header.data(), &bytes[kFileHeaderBytes], sizeof header);
  const auto [length, width, height] = header;
  const auto both = static_cast<std::uint32_t>(width);
  if (length == kOs2HeaderBytes) return require_pixel_limit(both & 0xffffU, both >> 16U);
  require_pixel_limit(std::abs(int64_t{width}), std::abs(int64_t{height}));
}

/// A PPM or PGM file says which value is white, and libvips leaves the scaling to us.
VImage at_full_range(const VImage& image) {
  if (image.get_typeof("ppm-max-value") == 0) return image;
  const double white = image.get_double("ppm-max-value");
  const double full = image.format() == VIPS_FORMAT_UCHAR ? 255 : 65535;
  if (white <= 0 || white >= full) return image;
  return ((image * (full / white)) + 0.5).cast(image.format());
}

}  // namespace

EncodedImage::EncodedImage(std::string_view bytes) : bytes_(bytes), loader_(find_loader(bytes)) {
  if (loader_.starts_with("tiff")) tiff_ = TiffLayout::of(bytes);
  if (loader_.starts_with("magick")) check_bmp_header(bytes);
}

VImage EncodedImage::open(Part part) const {
  const std::unique_ptr<VipsArea, decltype(&vips_area_unref)> area(
      VIPS_AREA(vips_blob_new(nullptr, bytes_.data(), bytes_.size())), vips_area_unref);
  auto* const blob = reinterpret_cast<VipsBlob*>(area.get());
  const bool is_ppm = loader_.starts_with("ppm");
  VImage image;
  int flags = 0;
  const auto load = [&](bool into_memory) {
    vips::VOption* options =
        VImage::option()
            ->set("access", VIPS_ACCESS_SEQUENTIAL)
            ->set("memory", into_memory)
            ->set("fail_on", part.strict ? VIPS_FAIL_ON_WARNING : VIPS_FAIL_ON_ERROR)
            ->set("flags", &flags)
            ->set("out", &image);
    if (is_ppm) {
      options->set("source", vips::VSource::new_from_blob(blob));
    } else {
      options->set("buffer", blob);
    }
    if (part.jpeg_shrink > 1) options->set("shrink", part.jpeg_shrink);
    if (part.page > 0) options->set("page", part.page);
    VImage::call(std::string(loader_).c_str(), options);
  };
  load(false);
  // A loader that cannot stream would put a large image's pixels into a temporary file.
  if ((flags & (VIPS_FOREIGN_PARTIAL | VIPS_FOREIGN_SEQUENTIAL)) == 0) load(true);
  require_pixel_limit(image.width(), image.height());
  return is_ppm ? at_full_range(image) : image;
}

std::optional<int> EncodedImage::alpha_band(const VImage& image) const {
  if (!tiff_) return image.has_alpha() ? std::optional(image.bands() - 1) : std::nullopt;
  if (tiff_->alpha_bands.empty()) return std::nullopt;
  // A palette's one band has become three by now.
  return image.bands() == 4 ? 3 : std::min(tiff_->alpha_bands[0], image.bands() - 1);
}

}  // namespace reverie
