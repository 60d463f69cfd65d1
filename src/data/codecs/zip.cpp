#include <archive.h>
#include <archive_entry.h>

#include <memory>

#include "core/fail.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

using Archive = std::shared_ptr<archive>;

Archive open_zip(const fs::path& path) {
  require_readable(path);
  const Archive zip(archive_read_new(), archive_read_free);
  archive_read_support_format_zip_seekable(zip.get());
  if (archive_read_open_filename(zip.get(), path.c_str(), 1U << 16U) != ARCHIVE_OK) {
    fail("cannot read '{}': it is not a zip archive, or is cut short", path.string());
  }
  return zip;
}

/// Empty after the last.
std::optional<std::string> next_entry(const Archive& zip, const fs::path& path) {
  archive_entry* entry = nullptr;
  const int status = archive_read_next_header(zip.get(), &entry);
  if (status == ARCHIVE_EOF) return std::nullopt;
  if (status < ARCHIVE_WARN) fail("cannot read '{}': it is damaged", path.string());
  const char* name = archive_entry_pathname(entry);
  return name == nullptr ? "" : name;
}

}  // namespace

std::vector<std::string> zip_entries(const fs::path& path) {
  const Archive zip = open_zip(path);
  std::vector<std::string> names;
  while (const auto name = next_entry(zip, path)) names.push_back(*name);
  return names;
}

ByteReader open_zip_entry(const fs::path& path, const std::string& entry) {
  const Archive zip = open_zip(path);
  for (auto name = next_entry(zip, path); name != entry; name = next_entry(zip, path)) {
    if (!name) fail("'{}' holds no {}", path.string(), entry);
  }
  return chunked_reader([zip](char* into, std::size_t count) {
    const la_ssize_t got = archive_read_data(zip.get(), into, count);
    if (got < 0) fail("it is damaged");
    return static_cast<std::size_t>(got);
  });
}

}  // namespace reverie
