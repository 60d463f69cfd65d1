#include <algorithm>

#include "core/fail.hpp"
#include "data/folder_classes.hpp"
#include "data/masks.hpp"
#include "data/names.hpp"
#include "data/readers.hpp"

namespace reverie {

ImageList read_folder(const FileTree& tree, const std::string& part, const DataOptions& options,
                      const Runtime& runtime) {
  FileTree::Listing listing = tree.list();
  std::vector<std::string> images;
  std::vector<std::string> lists;
  std::vector<std::string> passed_over;
  for (std::string& file : listing.files) {
    if (has_image_extension(file)) {
      images.push_back(std::move(file));
    } else if (has_list_extension(file)) {
      lists.push_back(std::move(file));
    } else if (!is_plainly_no_image(file)) {
      passed_over.push_back(std::move(file));
    }
  }
  if (images.empty()) {
    fail("'{}' holds no images{}; expected one folder of images per class", tree.shown(""),
         passed_over.empty() ? "" : fmt::format(", only files such as '{}'", passed_over[0]));
  }
  const auto warn = [&](const std::string& text) {
    if (runtime.on_warning) runtime.on_warning(text);
  };
  std::erase_if(listing.folders,
                [](const std::string& folder) { return std::ranges::count(folder, '/') > 1; });
  auto next = images.begin();  // Both lists are in the walk's order.
  for (const std::string& folder : listing.folders) {
    const auto found = std::ranges::find_if(
        next, images.end(), [&](const std::string& image) { return image.starts_with(folder); });
    if (found == images.end()) {
      warn(fmt::format("'{}' holds no images, so it is no class", tree.shown(folder)));
    } else {
      next = found;
    }
  }
  if (!passed_over.empty()) {
    warn(fmt::format("left out {} files without an image's extension, such as '{}'",
                     passed_over.size(), tree.shown(passed_over[0])));
  }
  if (const std::vector<std::string> masks = take_masks(images, tree); !masks.empty())
    warn(fmt::format("left out {} masks, such as '{}'", masks.size(), tree.shown(masks[0])));

  const FolderClues clues{tree, images, lists, part.empty() ? "train" : part};
  Labelling classes = options.class_pattern.empty()
                          ? classes_by_layout(clues)
                          : classes_by_pattern(clues, options.class_pattern);
  const auto loose = std::ranges::find(classes.labels, "");
  if (loose != classes.labels.end() && classes.problem.empty()) {
    warn(fmt::format("{} images, such as '{}', are in no class folder",
                     std::ranges::count(classes.labels, ""),
                     tree.shown(images[loose - classes.labels.begin()])));
  }
  return ImageList::labelled(tree.images(images), std::move(classes));
}

}  // namespace reverie
