#include <algorithm>
#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "data/npy.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

constexpr const char* kFeatures = "features";

struct Part {
  std::string name;
  std::string images;
  std::string labels;
};

/// The layouts of Keras, of MedMNIST, and of a bare pair of arrays.
std::vector<Part> parts_among(const std::vector<std::string>& entries) {
  std::vector<Part> parts = {{"", "x", "y"},
                             {"", "X", "y"},
                             {"", "images", "labels"},
                             {"", "arr_0", "arr_1"},
                             {"", kFeatures, "labels"}};
  for (const std::string part : {"train", "val", "test"}) {
    parts.push_back({part, "x_" + part, "y_" + part});
    parts.push_back({part, "X_" + part, "y_" + part});
    parts.push_back({part, part + "_images", part + "_labels"});
  }
  std::erase_if(parts, [&](const Part& part) {
    return !std::ranges::contains(entries, part.images + ".npy");
  });
  return parts;
}

/// As [images, height, width, channels].
Tensor samples_of(Tensor values) {
  const auto is_channels = [&](int64_t axis) {
    return values.size(axis) == 1 || values.size(axis) == 3;
  };
  if (values.dim() == 3) values = values.unsqueeze(3);
  if (values.dim() == 4 && !is_channels(3) && is_channels(1)) values = values.permute({0, 2, 3, 1});
  if (values.dim() != 4 || !is_channels(3) || values.numel() == 0) {
    fail(
        "its shape is {}; expected images x height x width, with 1 or 3 channels or none, or "
        "vectors under the name 'features'",
        values.sizes().vec());
  }
  return values;
}

std::vector<std::string> labels_of(const NpyArray& array, int64_t images) {
  if (array.shape.empty() || array.shape[0] != images || array.shape.size() > 2) {
    fail("its shape is {}; expected a label for each of {} images", array.shape, images);
  }
  if (!array.values.defined()) {
    if (std::ssize(array.texts) != images ||
        std::ranges::any_of(array.texts, &std::string::empty)) {
      fail("expected one name for each image");
    }
    return array.texts;
  }
  Tensor numbers = array.values.reshape({images, -1}).to(at::kDouble);
  if (numbers.size(1) != 1) {
    if (!(numbers.eq(1).sum(1).eq(1) & numbers.ne(0).sum(1).eq(1)).all().item<bool>()) {
      fail("it has {} columns and is not one-hot; an image must have exactly one class",
           numbers.size(1));
    }
    numbers = numbers.argmax(1);
  }
  const Tensor whole = numbers.flatten().to(at::kLong);
  if (!whole.eq(numbers.flatten()).all().item<bool>()) fail("its labels are not whole numbers");
  std::vector<std::string> labels(images);
  for (int64_t i = 0; i < images; ++i) {
    labels[i] = std::to_string(whole.const_data_ptr<int64_t>()[i]);
  }
  return labels;
}

}  // namespace

ImageList read_npz(const fs::path& path, const std::string& part, bool part_is_default) {
  const std::vector<std::string> entries = zip_entries(path);
  const std::vector<Part> parts = parts_among(entries);
  if (parts.empty()) {
    fail("'{}' holds {}; expected x_train and y_train, train_images and train_labels, or x and y",
         path.string(), fmt::join(entries, ", "));
  }
  auto chosen = std::ranges::find(parts, part, &Part::name);
  if (chosen == parts.end() && part_is_default && parts.size() == 1) chosen = parts.begin();
  if (chosen == parts.end()) {
    std::vector<std::string> names;
    names.reserve(parts.size());
    for (const Part& each : parts) {
      names.push_back(path.string() + (each.name.empty() ? "" : ":" + each.name));
    }
    fail<UsageError>("say which part of '{}' to read: {}", path.string(), fmt::join(names, " or "));
  }

  const auto with_array = [&](const std::string& key,
                              const std::function<void(const NpyArray&)>& use) {
    at_place(fmt::format("'{}', array {}", path.string(), key),
             [&] { use(parse_npy(open_zip_entry(path, key + ".npy"))); });
  };
  Tensor pixels;
  with_array(chosen->images, [&](const NpyArray& array) {
    if (!array.values.defined()) fail("it holds text; expected pixels");
    pixels =
        chosen->images == kFeatures ? vectors_as_pixels(array.values) : samples_of(array.values);
  });
  std::vector<std::string> labels(pixels.size(0));
  const bool labelled = std::ranges::contains(entries, chosen->labels + ".npy");
  if (labelled) {
    with_array(chosen->labels,
               [&](const NpyArray& array) { labels = labels_of(array, pixels.size(0)); });
  }

  const std::string name = path.string() + (chosen->name.empty() ? "" : ":" + chosen->name);
  ImageList images = ImageList::of(array_source(pixels, name), labels);
  if (chosen->images == kFeatures && std::ranges::contains(entries, "width.npy")) {
    with_array("width", [&](const NpyArray& array) {
      if (!array.values.defined() || array.values.numel() != 1) fail("expected one number");
      images.vector_width = array.values.to(at::kLong).item<int64_t>();
    });
  }
  if (!labelled) {
    images.label_problem = fmt::format("'{}' has no array {}", path.string(), chosen->labels);
  }
  return images;
}

}  // namespace reverie
