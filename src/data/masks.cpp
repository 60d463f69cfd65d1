#include "data/masks.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

constexpr std::size_t kSampled = 5;
constexpr int64_t kMaskLevels = 8;
constexpr double kMaskShare = 0.9;  // Of pixels at those levels. Edges may be smoothed.

bool looks_like_a_mask(const ImageSource& source) {
  try {
    PixelRule rule;
    const std::optional<Extent> extent = source.extent(0, rule);
    if (extent && extent->range.black < extent->range.white) rule.range = extent->range;
    ImageShape shape = source.shape(0, rule);
    shape.channels = 1;
    const ImageBatch batch = source.read({0}, shape, rule);
    const Tensor counts = batch.pixels.flatten().bincount({}, 256);
    return batch.errors[0].empty() && std::get<0>(counts.topk(kMaskLevels)).sum().item<double>() >=
                                          kMaskShare * static_cast<double>(shape.values());
  } catch (const Error&) {
    return false;  // It is reported when it is read.
  }
}

bool is_lossless(std::string_view path) {
  return is_one_of(extension(path), {".png", ".bmp", ".gif", ".pbm", ".pgm", ".tif", ".tiff"});
}

using Stems = std::unordered_map<std::string_view, int>;

/// What marks the file as a mask, the same for all of its kind; or "".
std::string mark_of(std::string_view path, const Stems& stems) {
  const std::string_view stem = without_extension(path);
  if (stems.at(stem) > 1 && is_lossless(path)) return std::string(extension(path));
  const std::string_view name = file_name(stem);
  if (!names_masks(name)) return "";
  const std::string folder(folder_of(stem));
  for (std::size_t at = 0; (at = name.find_first_of("_-. ", at)) != std::string_view::npos; ++at) {
    const std::string before(name.substr(0, at));
    const std::string after(name.substr(at + 1));
    if (names_masks(after) && stems.contains(folder + before)) return "after";
    if (names_masks(before) && stems.contains(folder + after)) return "before";
  }
  return "";
}

/// The innermost folder of the path that is named for masks, or "".
std::string mask_folder(std::string_view folder) {
  std::string found;
  for (const std::string_view name : split(folder, '/')) {
    if (names_masks(name)) found = std::string(name) + '/';
  }
  return found;
}

}  // namespace

std::vector<std::string> take_masks(std::vector<std::string>& images, const FileTree& tree) {
  Stems stems(images.size());
  for (const std::string& path : images) ++stems[without_extension(path)];
  std::map<std::string, std::vector<std::size_t>> kinds;
  std::string_view folder;
  std::string folder_mark;
  for (std::size_t i = 0; i < images.size(); ++i) {
    if (std::exchange(folder, folder_of(images[i])) != folder_of(images[i]))
      folder_mark = mask_folder(folder);
    const std::string mark = folder_mark.empty() ? mark_of(images[i], stems) : folder_mark;
    if (!mark.empty()) kinds[mark].push_back(i);
  }

  // Masks are masks of something: drawings in a folder named "labels" are not.
  const auto have_photos = [&](const std::vector<std::size_t>& members) {
    if (mask_folder(folder_of(images[members[0]])).empty()) return true;
    const std::string_view name = without_extension(file_name(images[members[0]]));
    return std::ranges::any_of(images, [&](const std::string& other) {
      return name.starts_with(without_extension(file_name(other))) &&
             mask_folder(folder_of(other)).empty();
    });
  };
  std::vector<bool> is_mask(images.size());
  for (const auto& [mark, members] : kinds) {
    const std::size_t sampled = std::min(kSampled, members.size());
    std::size_t votes = 0;
    for (std::size_t k = 0; k < sampled; ++k)
      votes +=
          looks_like_a_mask(*tree.images({images[members[k * members.size() / sampled]]})) ? 1 : 0;
    if (2 * votes <= sampled || !have_photos(members)) continue;
    for (const std::size_t i : members) is_mask[i] = true;
  }
  std::vector<std::string> masks;
  if (!std::ranges::contains(is_mask, false)) return masks;
  std::vector<std::string> photos;
  for (std::size_t i = 0; i < images.size(); ++i)
    (is_mask[i] ? masks : photos).push_back(std::move(images[i]));
  images = std::move(photos);
  return masks;
}

}  // namespace reverie
