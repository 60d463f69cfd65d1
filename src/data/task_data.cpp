#include "data/task_data.hpp"

#include <unistd.h>
#include <xxhash.h>

#include <algorithm>

#include "core/fail.hpp"

namespace reverie {

int64_t images_per_pass(ImageShape shape) {
  return std::clamp<int64_t>((int64_t{1} << 18) / (shape.height * shape.width), 16, 256);
}

int64_t TaskData::default_memory_bytes() {
  return std::min(::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 8, int64_t{1} << 32);
}

TaskData::TaskData(Dataset dataset, ImageShape shape, std::vector<std::string>& class_names,
                   const Engine& engine, int64_t memory_bytes)
    : dataset_(std::move(dataset)), shape_(shape), engine_(engine) {
  const ImageList& list = dataset_.images();
  const std::vector<ImageList::Item> listed = list.labelled_items();
  const int64_t total = std::ssize(listed);
  if (total * shape.values() <= memory_bytes) {
    pixels_ = at::empty({total, shape.height, shape.width, shape.channels}, at::kByte);
  }

  std::map<int, std::uint64_t> hashes;
  for (int64_t done = 0; done < total;) {
    const auto chunk =
        std::span(listed).subspan(done, std::min(images_per_pass(shape), total - done));
    const ImageBatch read = list.read(chunk, shape);
    std::vector<int64_t> readable;
    for (int64_t i = 0; i < std::ssize(chunk); ++i) {
      if (read.errors[i].empty()) {
        readable.push_back(i);
      } else {
        engine.unreadable(read.errors[i]);
      }
    }
    if (pixels_.defined()) {
      pixels_.narrow(0, size(), std::ssize(readable))
          .copy_(read.pixels.index_select(0, index_tensor(readable)));
    }
    for (const int64_t i : readable) {
      items_.push_back(chunk[i]);
      hashes[chunk[i].label] += XXH3_64bits(
          read.pixels.const_data_ptr<std::uint8_t>() + (i * shape.values()), shape.values());
    }
    done += std::ssize(chunk);
    engine.report({"read images", done, total});
  }
  if (items_.empty()) fail("none of the images can be read");
  if (pixels_.defined()) pixels_ = pixels_.narrow(0, 0, size()).to(engine.device());

  std::map<int, int64_t> positions;
  for (const auto& [label, hash] : hashes) {
    const int64_t position =
        std::ranges::find(class_names, list.class_names[label]) - class_names.begin();
    if (position == std::ssize(class_names)) class_names.push_back(list.class_names[label]);
    positions[label] = position;
    fingerprints_[position] = hash;
  }
  std::vector<int64_t> labels;
  labels.reserve(items_.size());
  for (const ImageList::Item& item : items_) labels.push_back(positions[item.label]);
  labels_ = index_tensor(labels);
  count_classes(std::ssize(class_names));
}

void TaskData::count_classes(int64_t total) {
  class_counts_ = labels_.bincount({}, total);
  classes_.clear();
  for (const auto& [label, hash] : fingerprints_) classes_.push_back(label);
}

std::string TaskData::fingerprint(int64_t label) const {
  return fmt::format("{:016x}", fingerprints_.at(label));
}

void TaskData::drop_classes(const std::vector<int64_t>& labels) {
  const Tensor kept = at::isin(labels_, index_tensor(labels)).logical_not().nonzero().flatten();
  for (int64_t i = 0; i < kept.size(0); ++i) items_[i] = items_[kept.const_data_ptr<int64_t>()[i]];
  items_.resize(kept.size(0));
  if (pixels_.defined()) pixels_ = pixels_.index_select(0, kept.to(pixels_.device()));
  labels_ = labels_.index_select(0, kept);
  for (const int64_t label : labels) fingerprints_.erase(label);
  count_classes(class_counts_.size(0));
}

Batch TaskData::batch(const Tensor& indices) const {
  const at::Device device = engine_.device();
  const Tensor labels = labels_.index_select(0, indices).to(device);
  if (pixels_.defined()) return {pixels_.index_select(0, indices.to(device)), labels};

  std::vector<ImageList::Item> wanted;
  const auto positions = indices.accessor<int64_t, 1>();
  wanted.reserve(positions.size(0));
  for (int64_t i = 0; i < positions.size(0); ++i) wanted.push_back(items_[positions[i]]);
  const ImageBatch read = dataset_.images().read(wanted, shape_);
  for (const std::string& error : read.errors) {
    if (!error.empty()) fail("{}; it changed while it was being learned", error);
  }
  return {read.pixels.to(device), labels};
}

void TaskData::for_each_batch(const std::string& phase,
                              const std::function<void(const Batch&)>& visit) const {
  for_each_batch(phase, at::arange(size()), visit);
}

void TaskData::for_each_batch(const std::string& phase, const Tensor& indices,
                              const std::function<void(const Batch&)>& visit) const {
  int64_t done = 0;
  for (const Tensor& part : indices.split(images_per_pass(shape_))) {
    visit(batch(part));
    done += part.size(0);
    engine_.report({phase, done, indices.size(0)});
  }
}

}  // namespace reverie
