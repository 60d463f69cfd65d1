#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <mutex>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "data/codecs/vips.hpp"

namespace reverie {
namespace {

using vips::VImage;

/// The only loaders that ever see a user's file. The content chooses among them, not the name.
const char* find_loader(const std::string& bytes) {
  for (const char* loader : {"jpegload_buffer", "pngload_buffer", "webpload_buffer",
                             "tiffload_buffer", "gifload_buffer", "heifload_buffer"}) {
    if (vips_type_find("VipsForeignLoad", loader) != 0 &&
        vips_foreign_is_a_buffer(loader, bytes.data(), bytes.size()) != 0) {
      return loader;
    }
  }
  return bytes.starts_with("BM") ? "magickload_buffer" : nullptr;
}

/// An image file whose pixels are decoded on demand, from top to bottom.
class EncodedImage {
 public:
  explicit EncodedImage(const fs::path& path)
      : bytes_(read_file(path)), loader_(find_loader(bytes_)) {
    if (loader_ == nullptr) {
      throw vips::VError("not a JPEG, PNG, WebP, TIFF, GIF, HEIC or BMP image");
    }
  }

  bool is_jpeg() const { return std::string_view(loader_).starts_with("jpeg"); }

  VImage open(int jpeg_shrink = 1) const {
    const std::unique_ptr<VipsArea, decltype(&vips_area_unref)> blob(
        VIPS_AREA(vips_blob_new(nullptr, bytes_.data(), bytes_.size())), vips_area_unref);
    VImage image;
    vips::VOption* options = VImage::option()
                                 ->set("buffer", reinterpret_cast<VipsBlob*>(blob.get()))
                                 ->set("access", VIPS_ACCESS_SEQUENTIAL)
                                 ->set("fail_on", VIPS_FAIL_ON_ERROR)
                                 ->set("out", &image);
    if (jpeg_shrink > 1) options->set("shrink", jpeg_shrink);
    VImage::call(loader_, options);
    if (int64_t{image.width()} * image.height() > kMaxImagePixels) {
      throw vips::VError(fmt::format("{} x {} pixels is over the limit of {}", image.width(),
                                     image.height(), kMaxImagePixels));
    }
    return image;
  }

 private:
  std::string bytes_;
  const char* loader_;
};

int64_t channels_of(const VImage& image) {
  return image.bands() < 3 ? 1 : 3;
}

int orientation_of(const VImage& image) {
  return vips_image_get_orientation(image.get_image());
}

/// Eight-bit grey or sRGB, over white where it was transparent.
VImage plain_colours(VImage image) {
  const VipsInterpretation space =
      channels_of(image) == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
  if (image.interpretation() == VIPS_INTERPRETATION_CMYK &&
      image.get_typeof(VIPS_META_ICC_NAME) == 0) {
    // Without a profile the writer used the plain formula; a guessed press would shift the colours.
    const double full = image.format() == VIPS_FORMAT_USHORT ? 65535 : 255;
    const VImage light = full - image;
    image = (light.extract_band(0, VImage::option()->set("n", 3)) * light[3] * (255 / full / full))
                .cast(VIPS_FORMAT_UCHAR)
                .copy(VImage::option()->set("interpretation", space));
  }
  if (image.interpretation() != space) image = image.colourspace(space);
  if (image.format() != VIPS_FORMAT_UCHAR) {
    throw vips::VError("its samples are not unsigned integers of 8 or 16 bits");
  }
  if (image.has_alpha()) image = image.flatten(VImage::option()->set("background", 255.0));
  if (image.bands() == channels_of(image)) return image;
  return image.extract_band(0, VImage::option()->set("n", static_cast<int>(channels_of(image))));
}

/// Computes the pixels on this thread. libvips' own pool costs more than a small image does.
Tensor pixels_of(const VImage& image) {
  Tensor pixels = at::empty({image.height(), image.width(), image.bands()}, at::kByte);
  const std::unique_ptr<VipsRegion, decltype(&g_object_unref)> region(
      vips_region_new(image.get_image()), g_object_unref);
  constexpr int kStripRows = 16;
  for (int top = 0; top < image.height(); top += kStripRows) {
    const VipsRect strip{0, top, image.width(), std::min(kStripRows, image.height() - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) throw vips::VError();
    for (int row = top; row < top + strip.height; ++row) {
      std::memcpy(pixels.mutable_data_ptr<std::uint8_t>() + (row * pixels.stride(0)),
                  VIPS_REGION_ADDR(region.get(), 0, row), pixels.stride(0));
    }
  }
  return pixels;
}

/// Applies an EXIF orientation, 1 to 8.
Tensor upright(Tensor pixels, int orientation) {
  if (orientation >= 5) pixels = pixels.transpose(0, 1);
  const int flips = (orientation - 1) % 4;
  if (flips == 1 || flips == 2) pixels = pixels.flip(1);
  if (flips == 2 || flips == 3) pixels = pixels.flip(0);
  return pixels;
}

Tensor decode(const EncodedImage& file, ImageShape wanted) {
  VImage image = file.open();
  const int orientation = orientation_of(image);
  const auto spare_factor = [&] {
    return static_cast<unsigned>(std::min(image.width(), image.height()) /
                                 (2 * std::max(wanted.height, wanted.width)));
  };
  if (file.is_jpeg() && spare_factor() >= 2) {
    image = file.open(static_cast<int>(std::min(8U, std::bit_floor(spare_factor()))));
  }
  image = plain_colours(image);
  if (spare_factor() >= 4) image = image.shrink(spare_factor(), spare_factor());
  return upright(pixels_of(image), orientation);
}

/// Runs `read` on the file, and names the file in any error.
template <class Read>
auto with_image(const fs::path& path, const Read& read) {
  start_vips();
  try {
    return read(EncodedImage(path));
  } catch (const vips::VError& error) {
    const std::string cause = vips_message(error);
    fail("cannot read '{}': {}", path.string(), cause.empty() ? "it is damaged" : cause);
  }
}

}  // namespace

ImageShape probe_image(const fs::path& path) {
  return with_image(path, [](const EncodedImage& file) {
    const VImage image = file.open();
    ImageShape shape{image.height(), image.width(), channels_of(image)};
    if (orientation_of(image) >= 5) std::swap(shape.height, shape.width);
    return shape;
  });
}

Tensor decode_image(const fs::path& path, ImageShape wanted) {
  return with_image(path, [&](const EncodedImage& file) { return decode(file, wanted); });
}

}  // namespace reverie
