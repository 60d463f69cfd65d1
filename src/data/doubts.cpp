#include "data/doubts.hpp"

#include "core/fail.hpp"

namespace reverie {

void Doubts::add(std::span<const ImageList::Item> items, const ImageBatch& batch) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (batch.doubts[i].empty()) continue;
    Kind& kind = kinds_[batch.doubts[i]];
    if (kind.images++ == 0) kind.example = list_.name(items[i]);
    if (batch.doubts[i] == kComesOutBlank && items[i].label != ImageList::kUnlabelled)
      ++blank_[items[i].label];
  }
}

void Doubts::refuse_blank_classes(const Engine& engine, bool ranks_share_images) const {
  const Tensor blank = index_tensor(blank_);
  if (ranks_share_images) engine.sum_over_ranks({blank});
  const std::vector<int64_t> sizes = list_.class_sizes();
  for (std::size_t label = 0; label < sizes.size(); ++label) {
    const int64_t count = blank.const_data_ptr<int64_t>()[label];
    if (2 * count <= sizes[label]) continue;
    const std::optional<SampleRange>& range = list_.rule.range;
    fail(
        "{} of the {} images of '{}' came out blank: they are wholly transparent, or their values "
        "do not show in {}. A new model measures its range on its first task, or takes --range "
        "BLACK:WHITE",
        count, sizes[label], list_.class_names[label],
        range ? fmt::format("the range {}:{}", range->black, range->white)
              : "their type's full range");
  }
}

void Doubts::warn(const Engine& engine) const {
  for (const auto& [doubt, kind] : kinds_) {
    engine.warn(kind.images == 1
                    ? fmt::format("'{}' {}", kind.example, doubt)
                    : fmt::format("{} images, such as '{}', {}", kind.images, kind.example, doubt));
  }
}

}  // namespace reverie
