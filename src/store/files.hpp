#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include "store/access.hpp"

namespace reverie {

namespace fs = std::filesystem;

/// Throws, naming the cause, unless `path` is a regular file that can be read.
void require_readable(const fs::path& path);

std::string read_file(const fs::path& path);

/// Up to `count` bytes, or none if `path` is no regular file that can be read.
std::string first_bytes(const fs::path& path, std::size_t count);

/// Throws if `path` is a symbolic link to nothing, as on a volume that is not mounted.
void refuse_dangling_link(const fs::path& path);

/// The variable's value, or "" if it is not set.
std::string environment(const char* name);

/// The user's folder for caches.
fs::path cache_home();

/// The file that a write to `path` replaces: links are followed. Throws if it cannot be written.
fs::path write_target(const fs::path& path);

/// Throws unless `path` can be written and has one of the extensions, as any file that it links to
/// must, and unless what is there may be replaced: see write_file().
void check_output(const fs::path& path, std::initializer_list<std::string_view> extensions);

// The endings of the files that lie beside a model.
inline constexpr const char* kPreviousEnding = ".previous";
inline constexpr const char* kCheckpointEnding = ".checkpoint";
inline constexpr const char* kSeenEnding = ".seen";

/// The file beside `model` that has this ending.
fs::path beside(const fs::path& model, const char* ending);

/// Does nothing if there is none.
void remove_file(const fs::path& path);

/// Renames, and makes that survive a power cut where the file system can.
void replace_file(const fs::path& from, const fs::path& to);

/// Writes beside `path` and renames on commit(), so that the file is whole or absent. A symbolic
/// link is followed.
class AtomicFile {
 public:
  /// An existing file keeps its permissions.
  explicit AtomicFile(const fs::path& path) : AtomicFile(path, Access::of(path)) {}
  AtomicFile(const fs::path& path, const Access& access);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::string_view bytes);

  /// `when_written` runs once the bytes are safe, just before they replace the file.
  void commit(const std::function<void()>& when_written = {});

  /// Where the bytes are until commit().
  const fs::path& draft() const { return draft_; }

 private:
  [[noreturn]] void fail_with_errno() const;

  fs::path given_;
  fs::path path_;
  fs::path draft_;
  int descriptor_ = -1;
};

/// Writes a result that is made from something with the access `source`. It refuses to replace a
/// safetensors file, which may be the only copy of a model, whatever its name.
void write_file(const fs::path& path, std::string_view bytes, const Access& source = {});

/// Makes `link` another name of the file, or else a copy of it, in one step.
void link_or_copy(const fs::path& file, const fs::path& link);

}  // namespace reverie
