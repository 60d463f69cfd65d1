#pragma once

#include <cstdint>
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

/// The file that a write to `path` replaces: links are followed. Throws if it cannot be written.
fs::path write_target(const fs::path& path);

/// Throws unless `path` can be written and has one of the extensions, so that a slip in the order
/// of arguments cannot overwrite a model.
void check_output(const fs::path& path, std::initializer_list<std::string_view> extensions);

/// Where a model's previous version is kept.
fs::path previous_of(const fs::path& model);

/// Renames, and makes that survive a power cut where the file system can.
void replace_file(const fs::path& from, const fs::path& to);

/// What becomes of the file that a new one replaces.
enum class Previous : std::uint8_t {
  ignore,
  keep,    ///< As previous_of() it.
  forget,  ///< It goes, and so does the one before it.
};

/// Writes beside `path` and renames on commit(), so that the file is whole or absent. A symbolic
/// link is followed, and an existing file keeps its permissions.
class AtomicFile {
 public:
  explicit AtomicFile(const fs::path& path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);
  void commit(Previous previous = Previous::ignore);

  /// Where the bytes are until commit().
  const fs::path& draft() const { return draft_; }

 private:
  void keep_previous() const;
  [[noreturn]] void fail_with_errno() const;

  fs::path given_;
  fs::path path_;
  fs::path draft_;
  int descriptor_ = -1;
};

void write_file(const fs::path& path, std::string_view bytes);

}  // namespace reverie
