#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "reverie/dataset.hpp"
#include "store/files.hpp"

namespace reverie {

struct ImageBatch {
  Tensor pixels;                    ///< Bytes: [images, height, width, channels].
  std::vector<std::string> errors;  ///< Per image: why it is blank, or "" if it was read.
};

/// Numbered images that can be read in any order, any number of times.
class ImageSource {
 public:
  virtual ~ImageSource() = default;
  virtual std::string name(int64_t index) const = 0;
  virtual ImageShape shape(int64_t index) const = 0;
  virtual ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape) const = 0;

  /// The file of each image, if each has its own.
  virtual std::span<const fs::path> files() const { return {}; }
};

/// `pixels` is [images, height, width, channels] bytes. Images are named "name#index".
std::shared_ptr<const ImageSource> array_source(Tensor pixels, std::string name);

std::shared_ptr<const ImageSource> file_source(std::vector<fs::path> paths);

/// Stretches [images, height, width, channels] bytes to `shape`. Every source ends here, so that a
/// picture gives the same pixels from a PNG as from an array.
Tensor conform(Tensor pixels, ImageShape shape);

/// [from, to]: what conform() does along the height (axis 2) or the width (3), before rounding.
Tensor stretch_matrix(ImageShape from, ImageShape to, int64_t axis);

/// [3, 1]: the shares of red, green and blue in grey.
Tensor luma();

}  // namespace reverie
