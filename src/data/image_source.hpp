#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/tensor.hpp"
#include "data/codecs.hpp"
#include "reverie/dataset.hpp"
#include "store/files.hpp"

namespace reverie {

struct ImageBatch {
  Tensor pixels;                    ///< Bytes: [images, height, width, channels].
  std::vector<std::string> errors;  ///< Per image: why it is blank, or "" if it was read.
  std::vector<std::string> doubts;  ///< Per image: "", or words that complete "the image ...".

  /// Of black images.
  static ImageBatch blank(int64_t images, ImageShape shape);
};

/// Numbered images that can be read in any order, any number of times.
class ImageSource {
 public:
  virtual ~ImageSource() = default;
  virtual std::string name(int64_t index) const = 0;
  virtual ImageShape shape(int64_t index, const PixelRule& rule) const = 0;

  /// Empty if its samples are bytes.
  virtual std::optional<Extent> extent(int64_t index, const PixelRule& rule) const = 0;

  virtual ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape,
                          const PixelRule& rule) const = 0;

  /// The file of each image, if each has its own.
  virtual std::span<const fs::path> files() const { return {}; }
};

/// `samples` is [images, height, width, channels] numbers. Images are named "name#index".
std::shared_ptr<const ImageSource> array_source(Tensor samples, std::string name);

/// [count, length] numbers as the samples of ImageShape::of_vectors(). Throws if any is not finite.
Tensor vectors_as_pixels(const Tensor& vectors);

std::shared_ptr<const ImageSource> file_source(std::vector<fs::path> paths);

std::shared_ptr<const ImageSource> memory_source(std::vector<fs::path> names,
                                                 std::vector<FileBytes> files);

/// Stretches [images, height, width, channels] bytes to `shape`. Every source ends here, so that a
/// picture gives the same pixels from a PNG as from an array.
Tensor conform(Tensor pixels, ImageShape shape, const PixelRule& rule = {});

/// conform() takes a cubic filter in place of a linear one for images of fewer pixels than this.
double cubic_below(ImageShape shape, const PixelRule& rule);

/// [3, 1]: the shares of red, green and blue in grey.
Tensor luma();

}  // namespace reverie
