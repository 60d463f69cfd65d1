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

/// Those that killed writers left of the file and of those beside it.
void remove_drafts(const fs::path& path) {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(path.parent_path(), ignored)) {
    const std::string name = entry.path().filename().string();
    for (const char* kind : {"", "checkpoint.", "previous.", "seen."}) {
      const std::string start = hidden_beside(path, kind).filename().string();
      if (name.starts_with(start) &&
          name.find_first_not_of("0123456789abcdef", start.size()) == start.size() + kDraftDigits &&
          name.substr(start.size() + kDraftDigits) == ".tmp") {
        fs::remove(entry.path(), ignored);
      }
    }
  }
}

void refuse_tensor_file(const fs::path& path) {
  // The top bytes of the header's length, and then the header.
  if (first_bytes(path, 10).ends_with(std::string_view("\0\0\0\0{\"", 6)))
    fail("'{}' holds a model, which this would replace; choose another name", path.string());
}

}  // namespace

std::string first_bytes(const fs::path& path, std::size_t count) {
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return "";
  std::string bytes(count, '\0');
  bytes.resize(
      std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes)).gcount());
  return bytes;
}

void refuse_dangling_link(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_symlink(path, ignored) && !fs::exists(path, ignored)) {
    fail("'{}' is a link to '{}', which cannot be found; is its volume mounted?", path.string(),
         fs::read_symlink(path, ignored).string());
  }
}

fs::path write_target(const fs::path& path) {
  refuse_dangling_link(path);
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
  if (!std::ranges::contains(extensions, ascii_lower(path.extension().string()))) {
    fail<UsageError>("'{}' must end in {}", path.string(), *extensions.begin());
  }
  refuse_tensor_file(path);
  const fs::path target = write_target(path);
  if (fs::exists(target) &&
      !std::ranges::contains(extensions, ascii_lower(target.extension().string()))) {
    fail("'{}' is a link to '{}', which this would replace; choose another name", path.string(),
         target.string());
  }
  const AtomicFile trial(path);
}

fs::path beside(const fs::path& model, const char* ending) {
  return write_target(model).concat(ending);
}

void remove_file(const fs::path& path) {
  if (::unlink(path.c_str()) != 0 && errno != ENOENT)
    fail("cannot remove '{}': {}", path.string(), errno_text());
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
  refuse_dangling_link(path);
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

AtomicFile::AtomicFile(const fs::path& path, const Access& access)
    : given_(path),
      path_(write_target(path)),
      draft_(new_draft(path_)),
      descriptor_(access.create(draft_)) {
  if (descriptor_ < 0) fail_with_errno();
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

void AtomicFile::commit(const std::function<void()>& when_written) {
  if (::fsync(descriptor_) != 0) fail_with_errno();
  if (when_written) when_written();
  replace_file(draft_, path_);
}

void AtomicFile::fail_with_errno() const {
  fail("cannot write '{}': {}", given_.string(), errno_text());
}

void write_file(const fs::path& path, std::string_view bytes, const Access& source) {
  refuse_tensor_file(path);
  AtomicFile file(path, source.for_output(path));
  file.write(bytes);
  file.commit();
}

void link_or_copy(const fs::path& file, const fs::path& link) {
  const fs::path draft = new_draft(file);
  if (::link(file.c_str(), draft.c_str()) != 0) {  // As on FAT.
    AtomicFile copy(link, Access::of(file));
    copy.write(read_file(file));
    return copy.commit();
  }
  replace_file(draft, link);
  ::unlink(draft.c_str());  // Renaming leaves it if the two are links to one file.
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
