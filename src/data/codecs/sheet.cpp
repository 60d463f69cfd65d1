#include <algorithm>
#include <cmath>
#include <memory>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "data/codecs/vips.hpp"
#include "store/bundle.hpp"

namespace reverie {
namespace {

using vips::VImage;
using GlibText = std::unique_ptr<char, decltype(&g_free)>;

constexpr int kGap = 2;
constexpr int kMargin = 10;
constexpr int kTileSide = 64;
constexpr int kMaxCaptionWidth = 220;
constexpr int kMaxRowsPerColumn = 25;

/// Black on white, wrapped.
VImage caption_image(const std::string& caption) {
  const GlibText escaped(g_markup_escape_text(printable(caption).c_str(), -1), g_free);
  vips::VOption* options = VImage::option()->set("font", "sans 16")->set("width", kMaxCaptionWidth);
  if (const auto font = bundled_file("DejaVuSans.ttf")) options->set("fontfile", font->c_str());
  // The colon also keeps a blank name from being an empty image, which libvips refuses.
  return VImage::text(fmt::format("{}:", escaped.get()).c_str(), options).invert();
}

VImage image_of(const Tensor& pixels) {
  const Tensor bytes = pixels.contiguous();
  return VImage(vips_image_new_from_memory_copy(
      bytes.const_data_ptr(), bytes.nbytes(), static_cast<int>(bytes.size(1)),
      static_cast<int>(bytes.size(0)), static_cast<int>(bytes.size(2)), VIPS_FORMAT_UCHAR));
}

std::string png_of(const VImage& image) {
  const auto space = image.bands() == 1 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
  void* bytes = nullptr;
  std::size_t size = 0;
  image.copy(VImage::option()->set("interpretation", space)).write_to_buffer(".png", &bytes, &size);
  const GlibText png(static_cast<char*>(bytes), g_free);
  return {png.get(), size};
}

VImage row_image(const Tensor& row) {
  const int64_t zoom = std::max<int64_t>(1, kTileSide / row.size(1));
  const Tensor tiles = row.repeat_interleave(zoom, 1).repeat_interleave(zoom, 2);
  return image_of(
      at::constant_pad_nd(tiles, {0, 0, 0, kGap, 0, kGap}, 255).transpose(0, 1).flatten(1, 2));
}

std::string encode(const Tensor& images, const std::vector<std::string>& captions) {
  std::vector<VImage> texts;
  int caption_width = 0;
  for (const std::string& caption : captions) {
    texts.push_back(caption_image(caption));
    caption_width = std::clamp(texts.back().width(), caption_width, kMaxCaptionWidth);
  }
  std::vector<VImage> rows;
  for (const VImage& text : texts) {
    const VImage tiles = row_image(images[std::ssize(rows)]);
    const VImage caption =
        text.embed(kMargin, (tiles.height() - text.height()) / 2, caption_width + (2 * kMargin),
                   tiles.height(), VImage::option()->set("extend", VIPS_EXTEND_WHITE));
    rows.push_back(caption.join(tiles, VIPS_DIRECTION_HORIZONTAL).copy_memory());
  }
  const auto across =
      static_cast<int>(std::ceil(std::sqrt(static_cast<double>(rows.size()) / kMaxRowsPerColumn)));
  return png_of(
      VImage::arrayjoin(rows, VImage::option()->set("across", across)->set("background", 255.0)));
}

}  // namespace

std::string png_in_base64(const Tensor& pixels) {
  start_vips();
  const std::string png = png_of(image_of(pixels));
  return GlibText(g_base64_encode(reinterpret_cast<const guchar*>(png.data()), png.size()), g_free)
      .get();
}

std::string encode_sheet(const Tensor& images, const std::vector<std::string>& captions) {
  start_vips();
  try {
    return encode(images, captions);
  } catch (const vips::VError& error) {
    fail("cannot draw the sheet: {}", vips_message(error));
  }
}

}  // namespace reverie
