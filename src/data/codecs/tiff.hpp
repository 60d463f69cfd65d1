#pragma once

#include <string_view>
#include <vector>

namespace reverie {

/// What a TIFF file declares and libvips does not pass on.
struct TiffLayout {
  int pages = 1;                 ///< Of the first page's size: thumbnails do not count.
  std::vector<int> alpha_bands;  ///< Of the first page, from 0.

  static TiffLayout of(std::string_view bytes);
};

}  // namespace reverie
