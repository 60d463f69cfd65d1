#include "data/image_list.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

/// Of some images of each class. Never empty.
std::vector<ImageShape> sampled_shapes(const ImageList& list) {
  constexpr int64_t kSamplesPerClass = 16;
  const std::vector<int64_t> sizes = list.class_sizes();
  std::vector<int64_t> seen(sizes.size());
  std::vector<ImageShape> shapes;
  for (const ImageList::Item& item : list.labelled_items()) {
    if (seen[item.label]++ % (1 + (sizes[item.label] / kSamplesPerClass)) != 0) continue;
    try {
      shapes.push_back(list.sources[item.source]->shape(item.index));
    } catch (const Error&) {
      continue;  // Reported when its pixels are read.
    }
  }
  if (shapes.empty()) shapes.push_back({0, 0, 3});
  return shapes;
}

}  // namespace

ImageList ImageList::of(std::shared_ptr<const ImageSource> source,
                        const std::vector<std::string>& labels) {
  ImageList list;
  list.sources.push_back(std::move(source));
  std::vector<std::string> names;
  std::unordered_map<std::string, int> positions = {{"", kUnlabelled}};
  for (const std::string& label : labels) {
    const auto [entry, is_new] = positions.try_emplace(label, static_cast<int>(names.size()));
    if (is_new) names.push_back(label);
    list.items.push_back({0, entry->second, std::ssize(list.items)});
  }
  list.rename_classes(std::move(names));
  return list;
}

void ImageList::rename_classes(std::vector<std::string> names) {
  for (std::string& name : names) name = composed(name);
  class_names = names;
  std::ranges::sort(class_names, natural_less);
  class_names.erase(std::ranges::unique(class_names).begin(), class_names.end());
  std::vector<int> positions;
  positions.reserve(names.size());
  for (const std::string& name : names) {
    positions.push_back(static_cast<int>(std::ranges::lower_bound(class_names, name, natural_less) -
                                         class_names.begin()));
  }
  for (Item& item : items) {
    if (item.label != kUnlabelled) item.label = positions[item.label];
  }
}

std::vector<int64_t> ImageList::class_sizes() const {
  std::vector<int64_t> sizes(class_names.size());
  for (const Item& item : items) {
    if (item.label != kUnlabelled) ++sizes[item.label];
  }
  return sizes;
}

std::vector<ImageList::Item> ImageList::labelled_items() const {
  if (!label_problem.empty()) throw Error(label_problem);
  std::vector<Item> labelled = items;
  std::erase_if(labelled, [](const Item& item) { return item.label == kUnlabelled; });
  if (labelled.empty()) fail("the data has no image with a class");
  return labelled;
}

void ImageList::refuse_as_output(const fs::path& output) const {
  std::error_code ignored;
  if (!fs::exists(output, ignored)) return;
  const auto is_output = [&](const fs::path& file) {
    return fs::equivalent(file, output, ignored);
  };
  for (const auto& source : sources) {
    if (std::ranges::any_of(source->files(), is_output))
      fail("'{}' is one of the images given, which this would replace; choose another name",
           output.string());
  }
}

ImageBatch ImageList::read(std::span<const Item> wanted, ImageShape shape) const {
  std::map<int, std::pair<std::vector<int64_t>, std::vector<int64_t>>> by_source;
  for (int64_t position = 0; const Item& item : wanted) {
    auto& [positions, indices] = by_source[item.source];
    positions.push_back(position++);
    indices.push_back(item.index);
  }
  ImageBatch batch{
      at::empty({std::ssize(wanted), shape.height, shape.width, shape.channels}, at::kByte),
      std::vector<std::string>(wanted.size())};
  for (const auto& [source, request] : by_source) {
    const auto& [positions, indices] = request;
    ImageBatch part = sources[source]->read(indices, shape);
    if (by_source.size() == 1) return part;
    batch.pixels.index_copy_(0, index_tensor(positions), part.pixels);
    for (std::size_t i = 0; i < positions.size(); ++i) batch.errors[positions[i]] = part.errors[i];
  }
  return batch;
}

Tensor ImageList::read_whole(std::span<const Item> wanted, ImageShape shape) const {
  const ImageBatch batch = read(wanted, shape);
  for (const std::string& error : batch.errors) {
    if (!error.empty()) throw Error(error);
  }
  return batch.pixels;
}

ImageShape ImageList::native_shape() const {
  const std::vector<ImageShape> shapes = sampled_shapes(*this);
  ImageShape common = shapes[0];
  for (const ImageShape& shape : shapes) {
    if (shape.height != common.height || shape.width != common.width) {
      common.height = common.width = 0;
    }
    common.channels = std::max(common.channels, shape.channels);
  }
  return common;
}

ImageShape ImageList::typical_shape() const {
  std::vector<ImageShape> shapes = sampled_shapes(*this);
  std::ranges::sort(shapes, {},
                    [](ImageShape each) { return std::pair(each.channels, each.values()); });
  return shapes[shapes.size() / 2];
}

}  // namespace reverie
