#pragma once

#include <sys/types.h>

#include <filesystem>
#include <optional>

namespace reverie {

/// Who may use a file. The default sets no limit.
struct Access {
  mode_t mode = 0777;
  std::optional<gid_t> group = {};
  /// If it is set, a file gets exactly this access. Else the umask narrows it too.
  std::optional<uid_t> owner = {};

  /// That of the file, or the default if there is none.
  static Access of(const std::filesystem::path& path);

  /// For a file that is made from both: nobody may read it who cannot read each.
  Access shared_with(const Access& other) const;

  /// For a new version of `path` that is made from a file with this access.
  Access for_output(const std::filesystem::path& path) const;

  /// Creates a file and opens it for writing. Returns -1, with errno set, if that fails.
  int create(const std::filesystem::path& path) const;

  /// As far as this user and the file system allow. It never opens the file to a wider group.
  void apply(int descriptor) const;
};

}  // namespace reverie
