#include "reverie/dataset.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

/// An archive, or a folder or list inside one, as in "data.zip/train". Empty for any other source.
std::optional<ImageList> read_archived(const fs::path& source, const Runtime& runtime,
                                       const std::string& part, const DataOptions& options) {
  std::error_code ignored;
  fs::path archive = source;
  while (archive.has_relative_path() && !fs::exists(archive, ignored))
    archive = archive.parent_path();
  if (!has_archive_extension(archive.native()) || fs::is_directory(archive, ignored))
    return std::nullopt;
  const std::string inner =
      fs::path(source.native().substr(archive.native().size())).relative_path();
  if (has_list_extension(inner))
    return read_list(FileTree::of_archive(archive, "", runtime), inner, options);
  return read_folder(FileTree::of_archive(archive, inner, runtime), part, options, runtime);
}

ImageList read_source(const std::string& source, const Runtime& runtime, const std::string& part,
                      const DataOptions& options) {
  std::error_code ignored;
  if (fs::is_directory(source, ignored))
    return read_folder(FileTree(source), part, options, runtime);
  if (auto archived = read_archived(source, runtime, part, options)) return std::move(*archived);
  const std::string lower = ascii_lower(source);
  if (lower.ends_with(".npz")) return read_npz(source, part, /*part_is_default=*/true);
  if (has_list_extension(source))
    return read_list(FileTree(fs::path(source).parent_path()), std::string(file_name(source)),
                     options);
  if (!fs::exists(source, ignored)) {
    if (const std::size_t at = lower.rfind(".npz:"); at != std::string::npos) {
      return read_npz(source.substr(0, at + 4), source.substr(at + 5), /*part_is_default=*/false);
    }
    if (const auto known = find_known_set(source, runtime)) return read_idx(*known, source);
    require_readable(source);
  }
  // An image that is empty fails when it is read, so that `predict` can go on to the next.
  if (!fs::is_empty(source, ignored) && is_idx(source)) return read_idx(source, source);
  ImageList image = ImageList::of(file_source({source}), {""});
  image.label_problem = fmt::format(
      "'{}' has no class; for an image, add --label NAME; else give class folders, an archive, a "
      "CSV list, an IDX or .npz file, or a known set",
      source);
  return image;
}

ClassShare parse_share(std::string_view text, const std::vector<std::string>& names) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || std::ranges::find(names, text) != names.end()) {
    return {std::string(text)};
  }
  const auto share = parse_number<double>(trim(text.substr(colon + 1)));
  if (!share) fail<UsageError>("'{}' is neither a class nor class:share, such as 4:0.6", text);
  return {std::string(trim(text.substr(0, colon))), *share};
}

void check_image_shape(ImageShape shape) {
  if (shape.height < 1 || shape.width < 1 || shape.height > kMaxImagePixels / shape.width ||
      (shape.channels != 1 && shape.channels != 3)) {
    fail<UsageError>("images of {} x {} x {}: expected height x width x 1 or 3", shape.height,
                     shape.width, shape.channels);
  }
}

/// A tensor over the caller's bytes, which keeps them alive and is only ever read.
Tensor borrowed(std::shared_ptr<const void> bytes, int64_t count, ImageShape shape,
                at::ScalarType type = at::kByte) {
  if (count < 1) fail<UsageError>("there are no images");
  void* first = const_cast<void*>(bytes.get());
  return at::from_blob(
      first, {count, shape.height, shape.width, shape.channels},
      [kept = std::move(bytes)](void*) {}, type);
}

Dataset labelled(std::shared_ptr<const ImageSource> source, int64_t count,
                 const std::vector<std::string>& labels) {
  if (!labels.empty() && std::ssize(labels) != count)
    fail<UsageError>("{} labels came with {} images", labels.size(), count);
  if (std::ranges::any_of(labels, &std::string::empty)) fail<UsageError>("a label is empty");
  return Dataset(
      ImageList::of(std::move(source), labels.empty() ? std::vector<std::string>(count) : labels));
}

}  // namespace

Dataset::Dataset(ImageList images) : images_(std::make_shared<ImageList>(std::move(images))) {}

Dataset Dataset::open(const std::string& source, const Runtime& runtime, const std::string& part,
                      const DataOptions& options) {
  try {
    return Dataset(read_source(source, runtime, part, options));
  } catch (const fs::filesystem_error& error) {
    fail("cannot read '{}': {}", error.path1().string(), error.code().message());
  }
}

Dataset Dataset::from_pixels(std::vector<std::uint8_t> pixels, ImageShape shape,
                             const std::vector<std::string>& labels) {
  check_image_shape(shape);
  const int64_t count = std::ssize(pixels) / shape.values();
  if (count == 0 || count * shape.values() != std::ssize(pixels)) {
    fail<UsageError>("{} bytes are not a whole number of images of {} bytes", pixels.size(),
                     shape.values());
  }
  const auto owned = std::make_shared<std::vector<std::uint8_t>>(std::move(pixels));
  return view_pixels({owned, owned->data()}, count, shape, labels);
}

Dataset Dataset::view_pixels(std::shared_ptr<const std::uint8_t> pixels, int64_t images,
                             ImageShape shape, const std::vector<std::string>& labels) {
  return view_samples(std::move(pixels), SampleType::uint8, images, shape, labels);
}

Dataset Dataset::view_samples(std::shared_ptr<const void> samples, SampleType type, int64_t images,
                              ImageShape shape, const std::vector<std::string>& labels) {
  constexpr std::array kTypes = {at::kBool, at::kByte, at::kUInt16, at::kInt, at::kFloat};
  check_image_shape(shape);
  const Tensor values =
      borrowed(std::move(samples), images, shape, kTypes.at(static_cast<std::size_t>(type)));
  return labelled(array_source(values, "pixels"), images, labels);
}

Dataset Dataset::view_vectors(const std::shared_ptr<const float>& values, int64_t count,
                              int64_t length, const std::vector<std::string>& labels) {
  if (length < 1) fail<UsageError>("vectors must have 1 value or more, not {}", length);
  const Tensor bytes = vectors_as_pixels(
      borrowed(values, count, ImageShape::of_vectors(length)).view(at::kFloat).flatten(1));
  return labelled(array_source(bytes, "vectors"), count, labels);
}

Dataset Dataset::from_files(const std::vector<std::string>& paths,
                            const std::vector<std::string>& labels) {
  return labelled(file_source({paths.begin(), paths.end()}), std::ssize(paths), labels);
}

Dataset Dataset::from_encoded(std::vector<std::string> files,
                              const std::vector<std::string>& labels) {
  std::vector<fs::path> names;
  std::vector<FileBytes> held;
  for (std::string& bytes : files) {
    names.emplace_back(fmt::format("image#{}", names.size()));
    held.push_back(std::make_shared<const std::string>(std::move(bytes)));
  }
  return labelled(memory_source(std::move(names), std::move(held)), std::ssize(files), labels);
}

Dataset Dataset::join(const std::vector<Dataset>& parts) {
  ImageList all;
  std::vector<std::string> names;
  for (const Dataset& part : parts) {
    const ImageList& list = part.images();
    for (ImageList::Item item : list.items) {
      item.source += static_cast<int>(all.sources.size());
      if (item.label != ImageList::kUnlabelled) item.label += static_cast<int>(names.size());
      all.items.push_back(item);
    }
    all.sources.insert(all.sources.end(), list.sources.begin(), list.sources.end());
    names.insert(names.end(), list.class_names.begin(), list.class_names.end());
    all.vector_width = std::max(all.vector_width, list.vector_width);
    if (all.label_problem.empty()) all.label_problem = list.label_problem;
    all.label_notes.insert(all.label_notes.end(), list.label_notes.begin(), list.label_notes.end());
  }
  all.rename_classes(std::move(names));
  return Dataset(std::move(all));
}

Dataset Dataset::select(const std::vector<ClassShare>& classes) const {
  ImageList chosen = *images_;
  const std::vector<ImageList::Item> labelled = chosen.labelled_items();
  const std::vector<std::string>& names = chosen.class_names;
  const std::vector<int64_t> sizes = chosen.class_sizes();
  std::vector<int64_t> wanted(sizes.size());
  for (const auto& [name, share] : classes) {
    const auto label = std::ranges::find(names, composed(name)) - names.begin();
    if (label == std::ssize(names) || sizes[label] == 0) {
      fail<UsageError>("the data has no class '{}'; {}", name, suggest(name, names));
    }
    if (wanted[label] > 0) fail<UsageError>("class '{}' is listed twice", name);
    if (std::isnan(share) || share <= 0 || share > 1) {
      fail<UsageError>("the share of class '{}' must be above 0 and at most 1, not {}", name,
                       share);
    }
    wanted[label] = std::max<int64_t>(1, std::llround(share * static_cast<double>(sizes[label])));
  }
  chosen.items.clear();
  for (const ImageList::Item& item : labelled) {
    if (wanted[item.label]-- > 0) chosen.items.push_back(item);
  }
  return Dataset(std::move(chosen));
}

Dataset Dataset::select(const std::string& classes) const {
  const std::string text = composed(classes);
  std::vector<ClassShare> shares;
  for (const std::string_view piece : split(text, ',')) {
    const std::string_view entry = trim(piece);
    if (entry.empty()) fail<UsageError>("the class list '{}' has an empty entry", classes);
    shares.push_back(parse_share(entry, images_->class_names));
  }
  return select(shares);
}

Dataset Dataset::with_label(const std::string& label) const {
  if (trim(label).empty()) fail<UsageError>("a label is empty");
  ImageList list{.sources = images_->sources, .items = images_->items};
  for (ImageList::Item& item : list.items) item.label = 0;
  list.rename_classes({label});
  return Dataset(std::move(list));
}

Dataset Dataset::with_prefix(const std::string& prefix) const {
  ImageList renamed = *images_;
  std::vector<std::string> names = renamed.class_names;
  for (std::string& name : names) name.insert(0, prefix);
  renamed.rename_classes(std::move(names));
  return Dataset(std::move(renamed));
}

int64_t Dataset::size() const {
  return std::ssize(images_->items);
}

std::vector<std::string> Dataset::labels() const {
  std::vector<std::string> names;
  names.reserve(images_->items.size());
  for (const ImageList::Item& item : images_->items) {
    names.push_back(item.label == ImageList::kUnlabelled ? "" : images_->class_names[item.label]);
  }
  return names;
}

ImageShape Dataset::native_shape() const {
  return images_->native_shape();
}

std::vector<std::uint8_t> Dataset::pixels(ImageShape shape) const {
  check_image_shape(shape);
  const Tensor all = images_->read_whole(images_->items, shape);
  return {all.const_data_ptr<std::uint8_t>(), all.const_data_ptr<std::uint8_t>() + all.numel()};
}

std::vector<ClassCount> Dataset::classes() const {
  const std::vector<int64_t> sizes = images_->class_sizes();
  std::vector<ClassCount> counts;
  for (std::size_t label = 0; label < sizes.size(); ++label) {
    if (sizes[label] > 0) counts.push_back({images_->class_names[label], sizes[label]});
  }
  return counts;
}

}  // namespace reverie
