#pragma once

#include "data/file_tree.hpp"

namespace reverie {

/// Moves the segmentation masks out of `images`, and returns them. A mask is named after a photo
/// beside it, or lies in a folder of masks. Its pixels must agree: "mask" may be a class.
std::vector<std::string> take_masks(std::vector<std::string>& images, const FileTree& tree);

}  // namespace reverie
