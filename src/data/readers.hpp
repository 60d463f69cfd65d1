#pragma once

#include <optional>

#include "data/file_tree.hpp"
#include "data/image_list.hpp"

namespace reverie {

/// Every image of the tree but masks. `part` is the split to suggest, if the tree holds several.
ImageList read_folder(const FileTree& tree, const std::string& part, const DataOptions& options,
                      const Runtime& runtime);

/// The images that a CSV or JSON file of the tree lists.
ImageList read_list(const FileTree& tree, const std::string& file, const DataOptions& options);

/// One part of an .npz file: "train", "val" or "test". A default gives way to a file's only part.
ImageList read_npz(const fs::path& path, const std::string& part, bool part_is_default);

/// Whether the file, gzipped or not, starts as IDX files do.
bool is_idx(const fs::path& path);

/// An IDX images file, with the labels file of the usual name if there is one.
ImageList read_idx(const fs::path& path, const std::string& name);

/// The images file of a known set such as "mnist:train", downloaded if need be. Empty if `name`
/// is no such name.
std::optional<fs::path> find_known_set(const std::string& name, const Runtime& runtime);

}  // namespace reverie
