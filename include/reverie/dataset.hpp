#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "reverie/options.hpp"

namespace reverie {

struct ImageShape {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 0;  ///< 1 for grey, 3 for RGB.

  /// Feature vectors travel as one row of pixels, each the four bytes of a float.
  static ImageShape of_vectors(std::int64_t length) { return {1, length, sizeof(float)}; }
  bool is_vectors() const { return channels == sizeof(float); }

  std::int64_t values() const { return height * width * channels; }
  bool operator==(const ImageShape&) const = default;
};

struct ClassCount {
  std::string name;
  std::int64_t images = 0;
  bool operator==(const ClassCount&) const = default;
};

/// The first `share` of the images of one class.
struct ClassShare {
  std::string name;
  double share = 1;
};

enum class SampleType : std::uint8_t { boolean, uint8, uint16, int32, float32 };

/// What Dataset::open() cannot always tell from the files. An empty field leaves it to them.
struct DataOptions {
  /// A regular expression for each image's path within its folder or archive. Its first group is
  /// the class.
  std::string class_pattern = {};
  /// A list's columns, by header or by number from 1.
  std::string path_column = {};
  std::string label_column = {};
  std::string image_folder = {};  ///< Where a list's images are.
};

struct ImageList;

/// An immutable list of images, most often with a class each. Cheap to copy.
class Dataset {
 public:
  /// Opens a tree of class folders, a zip or tar archive, an image, a list, an IDX images file, an
  /// .npz file or a known set ("mnist:train"). Image files are listed now and decoded when they are
  /// needed. `part` is the part of an .npz to read, unless the source names one ("file.npz:test").
  static Dataset open(const std::string& source, const Runtime& runtime = {},
                      const std::string& part = "", const DataOptions& options = {});

  /// Takes images x height x width x channels bytes, and a class name for each image or for none.
  static Dataset from_pixels(std::vector<std::uint8_t> pixels, ImageShape shape,
                             const std::vector<std::string>& labels = {});

  /// The same without a copy. The bytes must not change while the set or a copy of it is in use.
  static Dataset view_pixels(std::shared_ptr<const std::uint8_t> pixels, std::int64_t images,
                             ImageShape shape, const std::vector<std::string>& labels = {});

  /// The same for samples of any type, which the model scales by its range.
  static Dataset view_samples(std::shared_ptr<const void> samples, SampleType type,
                              std::int64_t images, ImageShape shape,
                              const std::vector<std::string>& labels = {});

  /// Takes `count` x `length` values of your own features, for `analytic`, without a copy.
  static Dataset view_vectors(const std::shared_ptr<const float>& values, std::int64_t count,
                              std::int64_t length, const std::vector<std::string>& labels = {});

  /// Image files, with a class name for each or for none.
  static Dataset from_files(const std::vector<std::string>& paths,
                            const std::vector<std::string>& labels = {});

  /// The contents of image files, likewise.
  static Dataset from_encoded(std::vector<std::string> files,
                              const std::vector<std::string>& labels = {});

  /// One set after another. Classes of the same name become one.
  static Dataset join(const std::vector<Dataset>& parts);

  Dataset select(const std::vector<ClassShare>& classes) const;

  /// The same from text, such as "3,4:0.6,9:0.3".
  Dataset select(const std::string& classes) const;

  /// All the images, as one class.
  Dataset with_label(const std::string& label) const;

  /// Puts `prefix` before every class name, to keep two sets' classes apart.
  Dataset with_prefix(const std::string& prefix) const;

  std::int64_t size() const;

  /// In natural order: 2 comes before 10.
  std::vector<ClassCount> classes() const;

  /// Each image's class, or "" if it has none.
  std::vector<std::string> labels() const;

  /// Judged from a sample of each class: colour if any image is, and 0 x 0 if sizes differ.
  ImageShape native_shape() const;

  /// All images, stretched to `shape`: images x height x width x channels bytes.
  std::vector<std::uint8_t> pixels(ImageShape shape) const;

  explicit Dataset(ImageList images);
  const ImageList& images() const { return *images_; }

 private:
  std::shared_ptr<const ImageList> images_;
};

}  // namespace reverie
