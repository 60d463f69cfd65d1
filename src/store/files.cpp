#include "store/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <random>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

std::string errno_text() {
  return std::generic_category().message(errno);
}

fs::path hidden_beside(const fs::path& path, const std::string& suffix) {
  return path.parent_path() / fmt::format(".{}.{}", path.filename().string(), suffix);
}

constexpr std::size_t kDraftDigits = 8;

fs::path new_draft(const fs::path& path) {
  return hidden_beside(path, fmt::format("{:0{}x}.tmp", std::random_device()(), kDraftDigits));
}

/// Those that killed writers left of the file, its checkpoint and its previous version.
void remove_drafts(const fs::path& path) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    const std::string name = entry.path().filename().string();
    for (const char* kind : {"", "checkpoint.", "previous."}) {
      const std::string start = hidden_beside(path, kind).filename().string();
      if (name.starts_with(start) &&
          name.find_first_not_of("0123456789abcdef", start.size()) == start.size() + kDraftDigits &&
          name.substr(start.size() + kDraftDigits) == ".tmp") {
        fs::remove(entry.path(), ignored);
      }
    }
  }
}

}  // namespace

fs::path write_target(const fs::path& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) fail("cannot write '{}': {}", path.string(), error.message());
  if (fs::is_directory(target, error) || !target.has_filename()) {
    fail("cannot write '{}': it is a folder", path.string());
  }
  if (fs::exists(target, error)) {
    if (!fs::is_regular_file(target, error)) {
      fail("cannot write '{}': it is not a regular file", path.string());
    }
    if (::access(target.c_str(), W_OK) != 0) {
      fail("cannot write '{}': {}", path.string(), errno_text());
    }
  }
  return target;
}

void check_output(const fs::path& path, std::initializer_list<std::string_view> extensions) {
  if (std::ranges::count(extensions, ascii_lower(path.extension().string())) == 0) {
    fail<UsageError>("'{}' must end in {}", path.string(), *extensions.begin());
  }
  const AtomicFile trial(path);
}

fs::path previous_of(const fs::path& model) {
  return write_target(model).concat(".previous");
}

void replace_file(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0)
    fail("cannot write '{}': {}", to.string(), errno_text());
  const int folder = ::open(to.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    ::fsync(folder);
    ::close(folder);
  }
}

void require_readable(const fs::path& path) {
  if (::access(path.c_str(), R_OK) != 0) fail("cannot read '{}': {}", path.string(), errno_text());
  if (fs::is_directory(path)) fail("cannot read '{}': it is a folder", path.string());
  if (!fs::is_regular_file(path)) fail("cannot read '{}': it is not a regular file", path.string());
  if (fs::is_empty(path)) fail("cannot read '{}': the file is empty", path.string());
}

std::string read_file(const fs::path& path) {
  require_readable(path);
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.read(bytes.data(), std::ssize(bytes))) {
    fail("cannot read '{}': {}", path.string(), errno_text());
  }
  return bytes;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

fs::path cache_home() {
  const std::string cache = environment("XDG_CACHE_HOME");
  return cache.empty() ? fs::path(environment("HOME")) / ".cache" : fs::path(cache);
}

AtomicFile::AtomicFile(const fs::path& path)
    : given_(path), path_(write_target(path)), draft_(new_draft(path_)) {
  struct stat old{};
  const bool replaces = ::stat(path_.c_str(), &old) == 0;
  const mode_t mode = replaces ? old.st_mode & 0777U : 0666U;
  descriptor_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
  if (descriptor_ < 0) fail_with_errno();
  if (replaces) ::fchmod(descriptor_, mode);  // Undoes the umask; some file systems have no modes.
}

AtomicFile::~AtomicFile() {
  ::close(descriptor_);
  ::unlink(draft_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail_with_errno();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void AtomicFile::commit(Previous previous) {
  if (::fsync(descriptor_) != 0) fail_with_errno();
  // Before the rename: a kill between the two then leaves nothing to undo, not an older model.
  if (previous == Previous::keep && fs::exists(path_)) {
    keep_previous();
  } else if (previous != Previous::ignore && ::unlink(previous_of(path_).c_str()) != 0 &&
             errno != ENOENT) {
    fail_with_errno();
  }
  replace_file(draft_, path_);
}

void AtomicFile::keep_previous() const {
  const fs::path link = new_draft(path_);
  if (::link(path_.c_str(), link.c_str()) != 0)
    return write_file(previous_of(path_), read_file(path_));  // As on FAT.
  replace_file(link, previous_of(path_));
  ::unlink(link.c_str());  // Renaming leaves it if the two are links to one file.
}

void AtomicFile::fail_with_errno() const {
  fail("cannot write '{}': {}", given_.string(), errno_text());
}

void write_file(const fs::path& path, std::string_view bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

WriteLock::WriteLock(const fs::path& model) : path_(hidden_beside(write_target(model), "lock")) {
  for (;;) {
    descriptor_ = ::open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor_ < 0) fail("cannot write '{}': {}", model.string(), errno_text());
    if (::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      const bool busy = errno == EWOULDBLOCK;
      const std::string cause = errno_text();
      ::close(descriptor_);
      if (busy) {
        fail<BusyError>("cannot write '{}': another process is changing it", model.string());
      }
      fail("cannot write '{}': {}", model.string(), cause);
    }
    // The last holder may have removed the file between our open and our lock.
    struct stat held{};
    if (::fstat(descriptor_, &held) == 0 && held.st_nlink > 0) break;
    ::close(descriptor_);
  }
  remove_drafts(write_target(model));
}

WriteLock::~WriteLock() {
  ::unlink(path_.c_str());
  ::close(descriptor_);
}

}  // namespace reverie
