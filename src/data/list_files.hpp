#pragma once

#include <unordered_map>

#include "data/file_tree.hpp"

namespace reverie {

/// Finds the images that a list names: by their paths, or else by their names in folders nearby.
class ImageFinder {
 public:
  /// `folder` is where the paths start in the tree, and `list_name` helps to choose among folders.
  ImageFinder(const FileTree& tree, std::string folder, std::string list_name)
      : tree_(tree), folder_(std::move(folder)), list_name_(std::move(list_name)) {}

  /// Whether `written` is the path of a file, with no search.
  bool is_there(const std::string& written) const { return as_written(written).has_value(); }

  /// Whether `written` could be a file that is there.
  bool knows(const std::string& written);

  /// A path in the tree for each. One that is not found stays as it is, to fail when it is read.
  /// Throws if two folders would do, and adds a note if it had to search.
  std::vector<std::string> locate(const std::vector<std::string>& written,
                                  std::vector<std::string>& notes);

 private:
  struct Match {
    std::string_view file;
    std::string_view base;  ///< The folder that the written path would have to start from.
  };

  std::optional<std::string> as_written(const std::string& written) const;

  /// The files that end most like `written`.
  std::vector<Match> matches(const std::string& written);

  /// The one base that fits the most rows. Throws if there are two.
  std::string_view best_base(const std::vector<std::vector<Match>>& rows) const;

  const FileTree& tree_;
  std::string folder_;
  std::string list_name_;
  bool has_searched_ = false;
  std::vector<std::string> files_;
  /// By name, with and without extension, in lower case.
  std::unordered_map<std::string, std::vector<std::string_view>> by_name_;
};

}  // namespace reverie
