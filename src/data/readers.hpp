#pragma once

#include <optional>

#include "data/image_list.hpp"

namespace reverie {

/// Every image under `root`, labelled by the top folder that it lies in.
ImageList read_folder(const fs::path& root, const Runtime& runtime);

bool has_image_extension(const fs::path& path);

/// The images that a spreadsheet lists, by paths relative to it.
ImageList read_csv_list(const fs::path& path);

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
