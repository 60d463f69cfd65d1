#pragma once

#include <functional>

#include "core/engine.hpp"
#include "core/secret.hpp"
#include "data/image_list.hpp"

namespace reverie {

inline constexpr int64_t kMaxClasses = 30000;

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
           const Engine& engine, int64_t memory_bytes = default_memory_bytes(at::kCPU));

  static int64_t default_memory_bytes(at::Device device);

  int64_t size() const { return std::ssize(items_); }

  ImageShape shape() const { return shape_; }

  /// Of every image, on the CPU.
  const Tensor& labels() const { return labels_; }

  /// This task's images of each of the model's classes, on the CPU.
  const Tensor& class_counts() const { return class_counts_; }

  /// The classes that this task has images of, in rising order.
  const std::vector<int64_t>& classes() const { return classes_; }

  /// One hash of a class's images, in any order.
  std::string fingerprint(int64_t label) const;

  /// One hash of all images and their classes, in order.
  std::uint64_t sequence_hash() const { return sequence_hash_; }

  /// A secret that nobody can work out without all the images at these positions.
  Secret secret(const Tensor& positions) const;

  /// For each pair of classes that have the very same images, the names of each image.
  using NamePairs = std::vector<std::pair<std::string, std::string>>;
  std::map<std::pair<int64_t, int64_t>, NamePairs> shared_images() const;

  /// The positions of each class's images, in an order that depends on their pixels alone.
  std::vector<Tensor> members_in_secret_order() const;

  /// Where each image is in the Dataset's list.
  const std::vector<ImageList::Item>& items() const { return items_; }

  /// A hash of one image's pixels.
  Secret pixel_hash(int64_t position) const;

  /// Leaves out the images for which `wanted` is false.
  void keep(const Tensor& wanted);

  Batch batch(const Tensor& indices) const;

  /// How many images to read at a time.
  int64_t images_per_batch() const { return images_per_batch_; }

  /// This rank's share of `indices`, in batches. All ranks get as many, so some may be empty.
  std::vector<Tensor> shard(const Tensor& indices) const;

  /// Visits the images in order, reporting progress as `phase`.
  void for_each_batch(const std::string& phase,
                      const std::function<void(const Batch&)>& visit) const;

  /// The same for the images at `indices`.
  void for_each_batch(const std::string& phase, const Tensor& indices,
                      const std::function<void(const Batch&)>& visit) const;

 private:
  struct Hashes {
    std::uint64_t fingerprint = 0;
    Secret::Key secret{};
  };

  /// Fills `pixels_`, if it is in use. Returns a row of Hashes for each image, with zeros for an
  /// unreadable one.
  Tensor read_all(const std::vector<ImageList::Item>& listed);

  /// Works out all that follows from the images' hashes and labels.
  void summarise(int64_t total_classes);

  Dataset dataset_;
  ImageShape shape_;
  const Engine& engine_;
  std::vector<ImageList::Item> items_;
  int64_t images_per_batch_ = 0;
  Tensor pixels_;
  Tensor labels_;
  Tensor image_fingerprints_;
  Tensor secrets_;  ///< Each image's key, as four integers.
  Tensor class_counts_;
  std::vector<int64_t> classes_;
  std::map<int64_t, std::uint64_t> fingerprints_;
  std::uint64_t sequence_hash_ = 0;
};

/// How many images of `shape` to read, or pass through a network, at a time.
int64_t images_per_pass(ImageShape shape);

}  // namespace reverie
