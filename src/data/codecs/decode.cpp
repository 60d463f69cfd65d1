#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>
#include <shared_mutex>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "data/codecs/encoded_image.hpp"

namespace reverie {
namespace {

using vips::VImage;

constexpr int kMeasuredSide = 256;

/// The bands of a file that make its picture: one or three, and then any alpha.
struct Picture {
  VImage image;
  std::string doubt = {};

  int channels() const { return image.bands() < 3 ? 1 : 3; }
  bool has_alpha() const { return image.bands() > channels(); }
};

int orientation_of(const VImage& image) {
  return vips_image_get_orientation(image.get_image());
}

VImage first_bands(const VImage& image, int count) {
  return image.bands() == count ? image : image.extract_band(0, VImage::option()->set("n", count));
}

/// Eight-bit grey or sRGB by libvips' own conversions, over white where it was transparent.
VImage converted(VImage image) {
  const VipsInterpretation space =
      image.bands() < 3 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
  if (image.interpretation() == VIPS_INTERPRETATION_CMYK &&
      image.get_typeof(VIPS_META_ICC_NAME) == 0) {
    // Without a profile the writer used the plain formula; a guessed press would shift the colours.
    const double full = image.format() == VIPS_FORMAT_USHORT ? 65535 : 255;
    const VImage light = full - image;
    image = (first_bands(light, 3) * light[3] * (255 / full / full))
                .cast(VIPS_FORMAT_UCHAR)
                .copy(VImage::option()->set("interpretation", space));
  }
  if (image.interpretation() != space) image = image.colourspace(space);
  if (image.format() != VIPS_FORMAT_UCHAR)
    fail("its samples are not unsigned integers of 8 or 16 bits; give their --range");
  if (image.has_alpha()) image = image.flatten(VImage::option()->set("background", 255.0));
  return first_bands(image, image.bands() < 3 ? 1 : 3);
}

bool is_one_of(const VImage& image, std::initializer_list<VipsInterpretation> spaces) {
  return std::ranges::contains(spaces, image.interpretation());
}

VImage chosen_pages(const EncodedImage& file, const PixelRule& rule, int jpeg_shrink) {
  if (rule.pages.empty() && file.pages() > 1 && !rule.of_format_1) {
    fail("it has {} pages; choose one with --pages 1, or three as colours with --pages 1,2,3",
         file.pages());
  }
  if (rule.pages.empty()) return file.open({.jpeg_shrink = jpeg_shrink});
  std::vector<VImage> pages;
  for (const int page : rule.pages) {
    if (page > file.pages()) fail("it has no page {}, which the model reads", page);
    pages.push_back(file.open({.page = page - 1, .jpeg_shrink = jpeg_shrink}));
    if (rule.pages.size() > 1 && pages.back().bands() > 1)
      fail("its pages are not grey, so choose only one with --pages");
  }
  return pages.size() == 1 ? pages[0] : VImage::bandjoin(pages);
}

Picture picture_of(const EncodedImage& file, const PixelRule& rule, int jpeg_shrink = 1) {
  const VImage image = chosen_pages(file, rule, jpeg_shrink);
  if (!rule.bands.empty()) {
    std::vector<VImage> bands;
    for (const int band : rule.bands) {
      if (band > image.bands()) fail("it has no band {}, which the model reads", band);
      bands.push_back(image[band - 1]);
    }
    return {VImage::bandjoin(bands)};
  }
  if (rule.pages.size() > 1) return {image};
  if ((rule.of_format_1 && (!rule.range || image.format() == VIPS_FORMAT_UCHAR)) ||
      is_one_of(image, {VIPS_INTERPRETATION_CMYK, VIPS_INTERPRETATION_LAB, VIPS_INTERPRETATION_LABS,
                        VIPS_INTERPRETATION_LABQ, VIPS_INTERPRETATION_XYZ}))
    return {converted(image)};

  const std::optional<int> alpha = file.alpha_band(image);
  const int bands = image.bands() - (alpha ? 1 : 0);
  const bool is_rgb = is_one_of(image, {VIPS_INTERPRETATION_sRGB, VIPS_INTERPRETATION_RGB,
                                        VIPS_INTERPRETATION_RGB16, VIPS_INTERPRETATION_scRGB});
  if (bands == 2 || (bands > 3 && !is_rgb)) {
    fail("it has {} bands; choose one with --bands 1, or three as colours with --bands {}", bands,
         bands == 2 ? "1,2,2" : "1,2,3");
  }
  if (bands == 1 || (bands == 3 && is_rgb)) return {image};
  const VImage colours = first_bands(image, 3);
  return {alpha ? colours.bandjoin(image[*alpha]) : colours,
          fmt::format("had {} bands, of which the first three are read as red, green and blue; "
                      "--bands chooses others",
                      bands)};
}

/// Computes the samples on this thread. libvips' own pool costs more than a small image does.
Tensor samples_of(VImage image) {
  at::ScalarType type = image.format() == VIPS_FORMAT_UCHAR ? at::kByte : at::kUInt16;
  if (image.format() != VIPS_FORMAT_UCHAR && image.format() != VIPS_FORMAT_USHORT) {
    const bool whole = vips_band_format_isint(image.format()) != 0;
    image = image.cast(whole ? VIPS_FORMAT_INT : VIPS_FORMAT_FLOAT);
    type = whole ? at::kInt : at::kFloat;
  }
  Tensor samples = at::empty({image.height(), image.width(), image.bands()}, type);
  const int64_t row_bytes = samples.stride(0) * samples.element_size();
  const std::unique_ptr<VipsRegion, decltype(&g_object_unref)> region(
      vips_region_new(image.get_image()), g_object_unref);
  constexpr int kStripRows = 16;
  for (int top = 0; top < image.height(); top += kStripRows) {
    const VipsRect strip{0, top, image.width(), std::min(kStripRows, image.height() - top)};
    if (vips_region_prepare(region.get(), &strip) != 0) throw vips::VError();
    for (int row = top; row < top + strip.height; ++row) {
      std::memcpy(static_cast<char*>(samples.mutable_data_ptr()) + (row * row_bytes),
                  VIPS_REGION_ADDR(region.get(), 0, row), row_bytes);
    }
  }
  return samples;
}

/// Applies an EXIF orientation, 1 to 8.
Tensor upright(const Tensor& samples, int orientation) {
  // LibTorch cannot flip unsigned 16-bit values.
  Tensor turned = samples.scalar_type() == at::kUInt16 ? samples.view(at::kShort) : samples;
  if (orientation >= 5) turned = turned.transpose(0, 1);
  const int flips = (orientation - 1) % 4;
  if (flips == 1 || flips == 2) turned = turned.flip(1);
  if (flips == 2 || flips == 3) turned = turned.flip(0);
  return turned.is_same(samples) ? samples : turned.contiguous().view(samples.scalar_type());
}

/// libjpeg only warns when the data ends early, as it does of harmless things, and fills the rest
/// with middle grey. So a warning counts if the last twentieth has that colour.
void refuse_if_cut(const EncodedImage& file, const Tensor& samples) {
  const Tensor row = samples[samples.size(0) * 19 / 20];
  const std::span values(row.const_data_ptr<std::uint8_t>(), row.numel());
  if (std::ranges::count(values, 128) < std::ssize(values)) return;
  try {
    samples_of(file.open({.jpeg_shrink = 8, .strict = true}));
  } catch (const vips::VError&) {
    fail("it is cut short: part of the picture is missing");
  }
}

double opaque_value(const VImage& image) {
  if (image.format() == VIPS_FORMAT_UCHAR) return 255;
  return image.format() == VIPS_FORMAT_USHORT ? 65535 : 1;
}

VImage shrunk(const Picture& picture, unsigned factor) {
  const VImage& image = picture.image;
  if (!picture.has_alpha()) return image.shrink(factor, factor);
  // Or the colours of transparent pixels would show.
  const auto opaque = [&] { return VImage::option()->set("max_alpha", opaque_value(image)); };
  return image.premultiply(opaque())
      .shrink(factor, factor)
      .unpremultiply(opaque())
      .cast(image.format());
}

DecodedImage decode(const EncodedImage& file, ImageShape wanted, const PixelRule& rule) {
  Picture picture = picture_of(file, rule);
  const int orientation = orientation_of(picture.image);
  const auto spare_factor = [&] {
    return static_cast<unsigned>(std::min(picture.image.width(), picture.image.height()) /
                                 (2 * std::max(wanted.height, wanted.width)));
  };
  if (file.is_jpeg() && spare_factor() >= 2)
    picture =
        picture_of(file, rule, static_cast<int>(std::min(8U, std::bit_floor(spare_factor()))));
  Tensor samples =
      samples_of(spare_factor() >= 4 ? shrunk(picture, spare_factor()) : picture.image);
  if (file.is_jpeg() && samples.scalar_type() == at::kByte) refuse_if_cut(file, samples);
  samples = upright(samples, orientation);
  if (!picture.has_alpha()) return {samples, {}, picture.doubt};
  const Tensor opacity = samples.slice(2, -1).to(at::kFloat) / opaque_value(picture.image);
  return {samples.slice(2, 0, -1),
          opacity.min().item<float>() >= 1 ? Tensor() : opacity.nan_to_num().clamp(0, 1),
          picture.doubt};
}

/// libvips has one buffer for all threads' errors, and JPEG's warnings stay in it too. So a file
/// that fails is read again with no other beside it, to learn its own cause.
template <class Read>
auto with_image(std::string_view bytes, const Read& read) {
  start_vips();
  try {
    const std::shared_lock among_others(vips_errors());
    return read(EncodedImage(bytes));
  } catch (const vips::VError&) {
    const std::unique_lock alone(vips_errors());
    vips_error_clear();
    try {
      return read(EncodedImage(bytes));
    } catch (const vips::VError& error) {
      const std::string cause = vips_message(error);
      fail("{}", cause.empty() ? "it is damaged or cut short" : cause);
    }
  }
}

}  // namespace

ImageShape probe_image(std::string_view bytes, const PixelRule& rule) {
  return with_image(bytes, [&](const EncodedImage& file) {
    const Picture picture = picture_of(file, rule);
    ImageShape shape{picture.image.height(), picture.image.width(), picture.channels()};
    if (orientation_of(picture.image) >= 5) std::swap(shape.height, shape.width);
    return shape;
  });
}

DecodedImage decode_image(std::string_view bytes, ImageShape wanted, const PixelRule& rule) {
  return with_image(bytes, [&](const EncodedImage& file) { return decode(file, wanted, rule); });
}

Tensor deep_samples(std::string_view bytes, const PixelRule& rule) {
  return with_image(bytes, [&](const EncodedImage& file) {
    const Picture picture = picture_of(file, rule);
    const VImage& image = picture.image;
    if (image.format() == VIPS_FORMAT_UCHAR) return Tensor();
    return samples_of(
        first_bands(image, picture.channels())
            .subsample(1 + (image.width() / kMeasuredSide), 1 + (image.height() / kMeasuredSide)));
  });
}

}  // namespace reverie
