#pragma once

#include "core/engine.hpp"
#include "data/image_list.hpp"

namespace reverie {

/// Gathers what was doubtful in reading a list's images, to say each thing once.
class Doubts {
 public:
  explicit Doubts(const ImageList& list) : list_(list), blank_(list.class_names.size()) {}

  void add(std::span<const ImageList::Item> items, const ImageBatch& batch);

  /// Throws if most images of a class came out blank. Every rank must call it.
  void refuse_blank_classes(const Engine& engine, bool ranks_share_images) const;

  void warn(const Engine& engine) const;

 private:
  struct Kind {
    int64_t images = 0;
    std::string example;
  };

  const ImageList& list_;
  std::map<std::string, Kind> kinds_;
  std::vector<int64_t> blank_;  ///< By class.
};

}  // namespace reverie
