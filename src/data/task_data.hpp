#pragma once

#include <functional>

#include "core/engine.hpp"
#include "data/image_list.hpp"

namespace reverie {

struct Batch {
  Tensor images;  ///< Bytes: [images, height, width, channels].
  Tensor labels;  ///< Positions among the model's classes.
};

/// One task's images at the model's input shape, as batches on the device. They are held in memory
/// if they fit, and else read again for each batch.
class TaskData {
 public:
  /// Reads every image once, so that a damaged one is found before training starts. Classes that
  /// `class_names` lacks are added to it.
  TaskData(Dataset dataset, ImageShape shape, std::vector<std::string>& class_names,
           const Engine& engine, int64_t memory_bytes = default_memory_bytes());

  static int64_t default_memory_bytes();

  int64_t size() const { return std::ssize(items_); }

  /// Of every image, on the CPU.
  const Tensor& labels() const { return labels_; }

  /// This task's images of each of the model's classes, on the CPU.
  const Tensor& class_counts() const { return class_counts_; }

  /// The classes that this task has images of, in rising order.
  const std::vector<int64_t>& classes() const { return classes_; }

  /// One hash of a class's images, in any order.
  std::string fingerprint(int64_t label) const;

  void drop_classes(const std::vector<int64_t>& labels);

  Batch batch(const Tensor& indices) const;

  /// Visits the images in order, reporting progress as `phase`.
  void for_each_batch(const std::string& phase,
                      const std::function<void(const Batch&)>& visit) const;

  /// The same for the images at `indices`.
  void for_each_batch(const std::string& phase, const Tensor& indices,
                      const std::function<void(const Batch&)>& visit) const;

 private:
  void count_classes(int64_t total);

  Dataset dataset_;
  ImageShape shape_;
  const Engine& engine_;
  std::vector<ImageList::Item> items_;
  Tensor pixels_;
  Tensor labels_;
  Tensor class_counts_;
  std::vector<int64_t> classes_;
  std::map<int64_t, std::uint64_t> fingerprints_;
};

/// How many images of `shape` to read, or pass through a network, at a time.
int64_t images_per_pass(ImageShape shape);

}  // namespace reverie
