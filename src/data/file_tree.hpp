#pragma once

#include "data/image_source.hpp"

namespace reverie {

/// The files under a folder, on disk or inside an archive, by their paths from it.
class FileTree {
 public:
  /// Lists nothing yet.
  explicit FileTree(fs::path folder) : root_(std::move(folder)) {}

  /// Reads the images and lists of an archive into memory, as far as they lie under `inner`.
  static FileTree of_archive(const fs::path& archive, const std::string& inner,
                             const Runtime& runtime);

  struct Listing {
    /// In natural order, with a folder's own files before those of its folders. No clutter.
    std::vector<std::string> files;
    std::vector<std::string> folders;  ///< On disk, each with a '/' at its end.
  };

  /// Throws at what cannot be read, as it may be a whole class.
  Listing list() const;

  /// For a search: it goes a few folders deep, and passes over what cannot be read.
  std::vector<std::string> nearby_files() const;

  const fs::path& root() const { return root_; }
  bool is_archive() const { return held_.has_value(); }

  /// As messages name it, and as it can be given again.
  std::string shown(std::string_view path) const;

  bool has_file(const std::string& path) const;
  std::string read(const std::string& path) const;
  std::shared_ptr<const ImageSource> images(const std::vector<std::string>& paths) const;

 private:
  FileBytes held(const std::string& path) const;

  fs::path root_;
  std::optional<std::map<std::string, FileBytes>> held_;
};

}  // namespace reverie
