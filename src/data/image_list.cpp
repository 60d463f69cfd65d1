#include "data/image_list.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

/// Calls `visit` with some images of each class. An unreadable one is reported when it is read.
void sample(const ImageList& list, const std::function<void(const ImageSource&, int64_t)>& visit) {
  constexpr int64_t kSamplesPerClass = 16;
  const std::vector<int64_t> sizes = list.class_sizes();
  std::vector<int64_t> seen(sizes.size());
  for (const ImageList::Item& item : list.labelled_items()) {
    if (seen[item.label]++ % (1 + (sizes[item.label] / kSamplesPerClass)) != 0) continue;
    try {
      visit(*list.sources[item.source], item.index);
    } catch (const Error&) {
      continue;
    }
  }
}

/// Never empty.
std::vector<ImageShape> sampled_shapes(const ImageList& list) {
  std::vector<ImageShape> shapes;
  sample(list, [&](const ImageSource& source, int64_t index) {
    shapes.push_back(source.shape(index, list.rule));
  });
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

ImageList ImageList::labelled(std::shared_ptr<const ImageSource> source, Labelling classes) {
  ImageList list = of(std::move(source), classes.labels);
  list.label_problem = std::move(classes.problem);
  list.label_notes = std::move(classes.notes);
  return list;
}

void ImageList::unify_numbers(const std::vector<std::string>& known) {
  std::unordered_map<std::string_view, std::string_view> spellings;
  for (const auto* names : std::array<const std::vector<std::string>*, 2>{&known, &class_names}) {
    for (const std::string& name : *names) spellings.try_emplace(without_zero_fraction(name), name);
  }
  std::vector<std::string> names = class_names;
  std::string example;
  for (std::string& name : names) {
    const std::string_view usual = spellings.at(without_zero_fraction(name));
    if (usual == name || std::ranges::contains(known, name)) continue;
    example = fmt::format("'{}' is taken as the class '{}'", name, usual);
    name = usual;
  }
  if (example.empty()) return;
  label_notes.push_back(example + ", as is any number that is written in both ways");
  rename_classes(std::move(names));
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
  if (by_source.size() == 1)
    return sources[wanted[0].source]->read(by_source.begin()->second.second, shape, rule);
  ImageBatch batch = ImageBatch::blank(std::ssize(wanted), shape);
  for (const auto& [source, request] : by_source) {
    const auto& [positions, indices] = request;
    const ImageBatch part = sources[source]->read(indices, shape, rule);
    batch.pixels.index_copy_(0, index_tensor(positions), part.pixels);
    for (std::size_t i = 0; i < positions.size(); ++i) {
      batch.errors[positions[i]] = part.errors[i];
      batch.doubts[positions[i]] = part.doubts[i];
    }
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

void ImageList::measure_range() {
  std::vector<Extent> extents;
  sample(*this, [&](const ImageSource& source, int64_t index) {
    if (const auto extent = source.extent(index, rule)) extents.push_back(*extent);
  });
  if (extents.empty()) return;
  const Extent fitted = fit_range(extents);
  rule.range = fitted.range;
  rule.type = fitted.type;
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
