#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <clocale>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

constexpr int64_t kMaxFiles = 1'000'000;
constexpr int64_t kMaxFileBytes = int64_t{1} << 30;
constexpr int64_t kMaxNameBytes = 4096;
constexpr int64_t kFreeBytes = int64_t{1} << 28;  // What any archive may hold, however small it is.
constexpr int64_t kMaxExpansion = 100;

/// libarchive converts names to the locale's encoding, which in a container is often ASCII.
class Utf8Names {
 public:
  Utf8Names() = default;
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() {
    ::uselocale(before_);
    if (own_ != nullptr) ::freelocale(own_);
  }

 private:
  locale_t own_ = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t before_ = ::uselocale(own_);
};

class Entries {
 public:
  explicit Entries(const fs::path& path) {
    archive* file = file_.get();
    archive_read_support_format_zip_seekable(file);
    archive_read_support_format_tar(file);
    archive_read_support_filter_gzip(file);
    archive_read_support_filter_bzip2(file);
    archive_read_support_filter_xz(file);
    archive_read_support_filter_zstd(file);
    if (archive_read_open_filename(file, path.c_str(), 1U << 16U) != ARCHIVE_OK)
      fail("it is not a zip or tar archive, or is cut short");
  }

  /// Null after the last.
  archive_entry* next() {
    archive_entry* entry = nullptr;
    const int status = archive_read_next_header(file_.get(), &entry);
    if (status == ARCHIVE_EOF) return nullptr;
    if (status < ARCHIVE_WARN || archive_entry_pathname(entry) == nullptr) fail_as_damaged();
    return entry;
  }

  /// The contents of the entry that next() gave.
  FileBytes read(archive_entry* entry) {
    if (archive_entry_is_encrypted(entry) != 0) fail("it has a password; unpack it first");
    // One byte more, which has the checksum compared and shows a size that was understated.
    const int64_t size = archive_entry_size(entry);
    std::string bytes(size + 1, '\0');
    const la_ssize_t got = archive_read_data(file_.get(), bytes.data(), bytes.size());
    if (got != size) fail_as_damaged();
    bytes.pop_back();
    return std::make_shared<const std::string>(std::move(bytes));
  }

 private:
  [[noreturn]] void fail_as_damaged() const {
    const char* cause = archive_error_string(file_.get());
    fail("it is damaged or cut short ({})", cause == nullptr ? "a file has another size" : cause);
  }

  Utf8Names names_;
  std::unique_ptr<archive, decltype(&archive_read_free)> file_{archive_read_new(),
                                                               archive_read_free};
};

/// Without "./" or "/" at its start.
std::string plain_name(const char* written) {
  return fs::path(written).lexically_normal().relative_path();
}

/// From the headers alone, so that nothing is held of an archive that is refused.
void require_within_limits(const fs::path& path, const NameFilter& wanted) {
  const int64_t most = std::min(
      kMaxArrayBytes, kFreeBytes + (kMaxExpansion * static_cast<int64_t>(fs::file_size(path))));
  int64_t files = 0;
  int64_t total = 0;
  int64_t held = 0;
  Entries entries(path);
  while (archive_entry* entry = entries.next()) {
    const std::string name = plain_name(archive_entry_pathname(entry));
    const int64_t size = archive_entry_size(entry);
    if (std::ssize(name) > kMaxNameBytes) fail("a name is over the limit of 4,096 bytes");
    if (++files > kMaxFiles) fail("it is over the limit of {} files", kMaxFiles);
    if (size < 0 || size > kMaxFileBytes) fail("'{}' is over the limit of 1 GB a file", name);
    total += size + std::ssize(name);
    if (total > most) fail("it expands past the limit of {} MB for its size", most >> 20U);
    held += wanted(name) ? size : 0;
  }
  require_memory(static_cast<double>(held), "holding its images", "unpack it, and give the folder");
}

}  // namespace

ArchiveContents read_archive(const fs::path& path, const NameFilter& wanted) {
  require_readable(path);
  ArchiveContents contents;
  at_place(fmt::format("cannot read '{}'", path.string()), [&] {
    require_within_limits(path, wanted);
    Entries entries(path);
    while (archive_entry* entry = entries.next()) {
      const std::string name = plain_name(archive_entry_pathname(entry));
      if (const char* same = archive_entry_hardlink(entry); same != nullptr) {
        const auto found = contents.files.find(plain_name(same));
        contents.files[name] = found == contents.files.end() ? nullptr : found->second;
      } else if (archive_entry_filetype(entry) == AE_IFREG) {
        contents.files[name] = wanted(name) ? entries.read(entry) : nullptr;
      } else if (archive_entry_filetype(entry) == AE_IFLNK) {
        contents.links.push_back(name);
      }
    }
  });
  return contents;
}

}  // namespace reverie
