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

std::string zipped(const std::map<std::string, std::string>& files) {
  std::string bytes;
  const auto append = [](archive* /*zip*/, void* to, const void* from, std::size_t count) {
    static_cast<std::string*>(to)->append(static_cast<const char*>(from), count);
    return static_cast<la_ssize_t>(count);
  };
  const Archive zip(archive_write_new(), archive_write_free);
  archive_write_set_format_zip(zip.get());
  archive_write_zip_set_compression_store(zip.get());
  archive_write_set_bytes_in_last_block(zip.get(), 1);
  archive_write_open(zip.get(), &bytes, nullptr, append, nullptr);
  for (const auto& [name, contents] : files) {
    const std::shared_ptr<archive_entry> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
    archive_entry_set_size(entry.get(), std::ssize(contents));
    if (archive_write_header(zip.get(), entry.get()) != ARCHIVE_OK ||
        archive_write_data(zip.get(), contents.data(), contents.size()) != std::ssize(contents))
      fail("cannot write '{}' into a zip archive", name);
  }
  archive_write_close(zip.get());
  return bytes;
}

}  // namespace reverie
