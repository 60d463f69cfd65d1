#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace reverie {

namespace fs = std::filesystem;

/// Throws, naming the cause, unless `path` is a regular file that can be read.
void require_readable(const fs::path& path);

std::string read_file(const fs::path& path);

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// The user's folder for caches.
fs::path cache_home();

/// Writes beside `path` and renames on commit(), so that the file is whole or absent. A symbolic
/// link is followed, and an existing file keeps its permissions.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit();

  /// Where the bytes are until commit().
  const fs::path& draft() const { return draft_; }

 private:
  [[noreturn]] void fail_with_errno() const;

  fs::path given_;
  fs::path path_;
  fs::path draft_;
  int descriptor_ = -1;
};

void write_file(const fs::path& path, std::string_view bytes);

}  // namespace reverie
