#pragma once

#include <span>

#include "data/image_source.hpp"

namespace reverie {

/// A class for each of some images, or "" for one that has none. See ImageList for the rest.
struct Labelling {
  std::vector<std::string> labels = {};
  std::string problem = {};
  std::vector<std::string> notes = {};
};

/// What a Dataset holds: references to images, with their classes.
struct ImageList {
  static constexpr int kUnlabelled = -1;

  struct Item {
    int source = 0;
    int label = kUnlabelled;  ///< A position in `class_names`.
    int64_t index = 0;
  };

  std::vector<std::shared_ptr<const ImageSource>> sources;
  std::vector<std::string> class_names = {};  ///< In natural order. Some may have no items.
  std::vector<Item> items;
  /// Why the list, though it can be predicted on, cannot be learned or scored; or "".
  std::string label_problem = {};
  /// How the classes were found, where that was not plain. For whoever learns or scores them.
  std::vector<std::string> label_notes = {};
  PixelRule rule = {};
  int64_t vector_width = 0;  ///< Features::width, of vectors whose file gives it.

  /// All of `source`, with one label per image; "" for an image without a class.
  static ImageList of(std::shared_ptr<const ImageSource> source,
                      const std::vector<std::string>& labels);

  /// The same, with what is doubtful about the labels.
  static ImageList labelled(std::shared_ptr<const ImageSource> source, Labelling classes);

  /// Gives "1.0" and "1" one name: the one that is `known`, or else the shorter if both are here.
  void unify_numbers(const std::vector<std::string>& known);

  /// Replaces `class_names` by `names` (one for each, not always distinct) and keeps it ordered.
  void rename_classes(std::vector<std::string> names);

  std::vector<int64_t> class_sizes() const;

  /// The items that have a class. Throws if there is none.
  std::vector<Item> labelled_items() const;

  std::string name(const Item& item) const { return sources[item.source]->name(item.index); }

  /// Throws if writing to `output` would replace one of the images.
  void refuse_as_output(const fs::path& output) const;

  ImageBatch read(std::span<const Item> wanted, ImageShape shape) const;

  /// The same, but throws if an image cannot be read.
  Tensor read_whole(std::span<const Item> wanted, ImageShape shape) const;

  /// Sets the rule's range from a sample of each class, unless all of it is bytes.
  void measure_range();

  /// Judged from a sample of each class: colour if any image is, and 0 x 0 if sizes differ.
  ImageShape native_shape() const;

  /// Of that sample's median image, by channels and then by size. A few odd ones do not move it.
  ImageShape typical_shape() const;
};

}  // namespace reverie
