#include "data/task_data.hpp"

#include <ATen/Parallel.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "data/doubts.hpp"
#include "data/sampler.hpp"

namespace reverie {

int64_t images_per_pass(ImageShape shape) {
  // Few enough to stay in cache, and enough to keep every thread busy.
  const int64_t least = std::min(4 * at::get_num_threads(), 32);
  return std::clamp<int64_t>((int64_t{1} << 18) / (shape.height * shape.width) / 2 * 2, least, 256);
}

int64_t TaskData::default_memory_bytes(at::Device device) {
  return std::min({available_memory() / 8, available_memory(device) / 8, int64_t{1} << 32});
}

TaskData::TaskData(Dataset dataset, ImageShape shape, std::vector<std::string>& class_names,
                   const Engine& engine, int64_t memory_bytes)
    : dataset_(std::move(dataset)), shape_(shape), engine_(engine) {
  const ImageList& list = dataset_.images();
  const std::vector<ImageList::Item> listed = list.labelled_items();
  const int64_t total = std::ssize(listed);
  // Ranks may differ in memory and threads, and must still make the same calls.
  const Tensor votes =
      index_tensor({total * shape.values() > memory_bytes ? 1 : 0, images_per_pass(shape)});
  engine.sum_over_ranks({votes});
  images_per_batch_ = votes[1].item<int64_t>() / engine.ranks();
  if (votes[0].item<int64_t>() == 0) {
    pixels_ = at::empty({total, shape.height, shape.width, shape.channels}, at::kByte);
  }

  const Tensor hashes = read_all(listed);
  const Tensor readable = hashes.ne(0).any(1);
  const bool* is_readable = readable.const_data_ptr<bool>();
  std::map<int, int64_t> positions;
  for (const ImageList::Item& item : listed) {
    if (!*is_readable++) continue;
    items_.push_back(item);
    positions[item.label] = 0;
  }
  if (items_.empty()) fail("none of the images can be read");
  image_fingerprints_ = hashes.select(1, 0).index({readable});
  secrets_ = hashes.slice(1, 1).index({readable});
  if (pixels_.defined()) {
    if (size() < total) pixels_ = pixels_.index({readable});
    pixels_ = pixels_.to(engine.device());
  }

  const bool is_first = class_names.empty();
  std::map<std::string, int64_t> known;
  for (const std::string& name : class_names) known.emplace(name, known.size());
  for (auto& [label, position] : positions) {
    const auto [entry, is_new] = known.emplace(list.class_names[label], known.size());
    if (is_new) class_names.push_back(entry->first);
    position = entry->second;
  }
  std::vector<int64_t> labels;
  labels.reserve(items_.size());
  for (const ImageList::Item& item : items_) labels.push_back(positions[item.label]);
  labels_ = index_tensor(labels);
  summarise(std::ssize(class_names));
  // Later tasks are read as the first was, so only that one can show a wrong choice.
  if (classes_.size() > 1 && is_first && size() > 2 * std::ssize(classes_) &&
      (secrets_ == secrets_[0]).all().item<bool>()) {
    fail(
        "all {} images came out the same, so nothing tells their classes apart; if the picture is "
        "in other bands, pages or values, give --bands, --pages or --range",
        size());
  }
}

Tensor TaskData::read_all(const std::vector<ImageList::Item>& listed) {
  const int64_t total = std::ssize(listed);
  const int64_t step = images_per_batch_;
  const int64_t readers = pixels_.defined() ? 1 : engine_.ranks();
  Tensor hashes = at::zeros({total, sizeof(Hashes) / sizeof(int64_t)}, at::kLong);
  auto* hash = static_cast<Hashes*>(hashes.mutable_data_ptr());
  Doubts doubts(dataset_.images());
  for (int64_t first = (engine_.rank() % readers) * step; first < total; first += readers * step) {
    const int64_t count = std::min(step, total - first);
    const std::span items = std::span(listed).subspan(first, count);
    const ImageBatch read = dataset_.images().read(items, shape_);
    doubts.add(items, read);
    if (pixels_.defined()) pixels_.narrow(0, first, count).copy_(read.pixels);
    for (const std::string& error : read.errors) {
      if (!error.empty()) engine_.unreadable(error);
    }
    at::parallel_for(0, count, 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        if (!read.errors[i].empty()) continue;
        const std::string_view bytes(
            static_cast<const char*>(read.pixels.const_data_ptr()) + (i * shape_.values()),
            shape_.values());
        hash[first + i] = {XXH3_128bits(bytes.data(), bytes.size()).low64, Secret::of(bytes).key()};
      }
    });
    engine_.report({"read images", first + count, total});
  }
  doubts.refuse_blank_classes(engine_, readers > 1);
  doubts.warn(engine_);
  // In pieces that fp32 holds exactly.
  if (readers > 1) engine_.sum_over_ranks({hashes.view(at::kShort)});
  return hashes;
}

void TaskData::summarise(int64_t total_classes) {
  class_counts_ = labels_.bincount({}, total_classes);
  fingerprints_.clear();
  sequence_hash_ = 0;
  const auto labels = labels_.accessor<int64_t, 1>();
  const auto own = image_fingerprints_.accessor<int64_t, 1>();
  for (int64_t i = 0; i < size(); ++i) {
    const auto fingerprint = static_cast<std::uint64_t>(own[i]);
    fingerprints_[labels[i]] += fingerprint;
    sequence_hash_ = XXH64(&fingerprint, sizeof fingerprint, sequence_hash_ + labels[i]);
  }
  classes_.clear();
  for (const auto& [label, hash] : fingerprints_) classes_.push_back(label);
}

std::string TaskData::fingerprint(int64_t label) const {
  return fmt::format("{:016x}", fingerprints_.at(label));
}

Secret TaskData::secret(const Tensor& positions) const {
  const Tensor keys = secrets_.index_select(0, positions).contiguous();
  return Secret::of({static_cast<const char*>(keys.const_data_ptr()), keys.nbytes()});
}

std::map<std::pair<int64_t, int64_t>, TaskData::NamePairs> TaskData::shared_images() const {
  const auto [keys, order] = secrets_.select(1, 0).sort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor labels = labels_.index_select(0, order);
  const Tensor clashes = (keys.diff() == 0) & (labels.diff() != 0);
  const auto name = [this, &order](const Tensor& place) {
    return dataset_.images().name(items_[order[place].item<int64_t>()]);
  };
  std::map<std::pair<int64_t, int64_t>, NamePairs> shared;
  for (const Tensor& place : clashes.nonzero().flatten().unbind()) {
    const auto first = labels[place].item<int64_t>();
    const auto second = labels[place + 1].item<int64_t>();
    shared[std::minmax(first, second)].emplace_back(name(place), name(place + 1));
  }
  return shared;
}

std::vector<Tensor> TaskData::members_in_secret_order() const {
  const Tensor order = secrets_.select(1, 0).argsort(/*stable=*/true, 0, /*descending=*/false);
  std::vector<Tensor> members = members_by_class(labels_.index_select(0, order));
  for (Tensor& each : members) each = order.index_select(0, each);
  return members;
}

Secret TaskData::pixel_hash(int64_t position) const {
  Secret::Key key{};
  const auto words = secrets_.accessor<int64_t, 2>()[position];
  for (int64_t i = 0; i < words.size(0); ++i)
    std::memcpy(key.data() + (i * sizeof(int64_t)), &words[i], sizeof(int64_t));
  return Secret::with_key(key);
}

void TaskData::keep(const Tensor& wanted) {
  const Tensor kept = wanted.nonzero().flatten();
  if (kept.size(0) == size()) return;
  for (int64_t i = 0; i < kept.size(0); ++i) items_[i] = items_[kept.const_data_ptr<int64_t>()[i]];
  items_.resize(kept.size(0));
  if (pixels_.defined()) pixels_ = pixels_.index_select(0, kept.to(pixels_.device()));
  labels_ = labels_.index_select(0, kept);
  secrets_ = secrets_.index_select(0, kept);
  image_fingerprints_ = image_fingerprints_.index_select(0, kept);
  summarise(class_counts_.size(0));
}

Batch TaskData::batch(const Tensor& indices) const {
  const at::Device device = engine_.device();
  const Tensor labels = upload(labels_.index_select(0, indices), device);
  if (pixels_.defined()) return {pixels_.index_select(0, upload(indices, device)), labels};

  std::vector<ImageList::Item> wanted;
  const auto positions = indices.accessor<int64_t, 1>();
  wanted.reserve(positions.size(0));
  for (int64_t i = 0; i < positions.size(0); ++i) wanted.push_back(items_[positions[i]]);
  const ImageBatch read = dataset_.images().read(wanted, shape_);
  for (const std::string& error : read.errors) {
    if (!error.empty()) fail("{}; it changed while it was being learned", error);
  }
  return {upload(read.pixels, device), labels};
}

std::vector<Tensor> TaskData::shard(const Tensor& indices) const {
  if (indices.numel() == 0) return {};
  std::vector<Tensor> parts = indices.split(images_per_batch_ * engine_.ranks());
  for (Tensor& part : parts) part = part.tensor_split(engine_.ranks())[engine_.rank()];
  return parts;
}

void TaskData::for_each_batch(const std::string& phase,
                              const std::function<void(const Batch&)>& visit) const {
  for_each_batch(phase, at::arange(size()), visit);
}

void TaskData::for_each_batch(const std::string& phase, const Tensor& indices,
                              const std::function<void(const Batch&)>& visit) const {
  int64_t done = 0;
  for (const Tensor& part : indices.split(images_per_batch_)) {
    visit(batch(part));
    done += part.size(0);
    engine_.report({phase, done, indices.size(0)});
  }
}

}  // namespace reverie
