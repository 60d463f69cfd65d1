#pragma once

#include <optional>

#include "data/codecs/tiff.hpp"
#include "data/codecs/vips.hpp"

namespace reverie {

/// An image file whose pixels are decoded on demand, from top to bottom. The bytes must outlive it
/// and the images that it opens.
class EncodedImage {
 public:
  struct Part {
    int page = 0;
    int jpeg_shrink = 1;
    bool strict = false;  ///< Fail on what the decoder only warns of.
  };

  explicit EncodedImage(std::string_view bytes);

  /// Throws if it has more pixels than the limit.
  vips::VImage open(Part part) const;

  bool is_jpeg() const { return loader_.starts_with("jpeg"); }

  /// Pages are pictures of their own. An animation's frames are not.
  int pages() const { return tiff_ ? tiff_->pages : 1; }

  /// The band that the file declares as alpha, if any.
  std::optional<int> alpha_band(const vips::VImage& image) const;

 private:
  std::string_view bytes_;
  std::string_view loader_;
  std::optional<TiffLayout> tiff_;
};

}  // namespace reverie
