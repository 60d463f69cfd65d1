#pragma once

#include "data/file_tree.hpp"
#include "data/image_list.hpp"

namespace reverie {

/// What there is to tell the classes of a tree's images by.
struct FolderClues {
  const FileTree& tree;
  const std::vector<std::string>& images;
  const std::vector<std::string>& lists;  ///< Files that may hold the classes.
  std::string part;                       ///< The split to suggest: "train" or "test".
};

/// By the top folder that each image lies in, or else by its name.
Labelling classes_by_layout(const FolderClues& clues);

/// By the first group of a regular expression, which is sought in each path.
Labelling classes_by_pattern(const FolderClues& clues, const std::string& pattern);

}  // namespace reverie
