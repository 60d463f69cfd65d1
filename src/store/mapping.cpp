#include "store/mapping.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/fail.hpp"

namespace reverie {
namespace {

struct Mapping {
  void* start;
  std::size_t size;
};

void unmap(void* context) {
  const std::unique_ptr<Mapping> mapping(static_cast<Mapping*>(context));
  ::munmap(mapping->start, mapping->size);
}

}  // namespace

Tensor map_bytes(const fs::path& path) {
  require_readable(path);
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const off_t size = ::lseek(descriptor, 0, SEEK_END);
  void* start =
      size > 0 ? ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : MAP_FAILED;
  ::close(descriptor);
  if (size == 0) return at::empty({0}, at::kByte);
  if (start == MAP_FAILED) fail("cannot read '{}'", path.string());
  return at::for_blob(start, {size})
      .context(new Mapping{start, static_cast<std::size_t>(size)}, unmap)
      .options(at::kByte)
      .make_tensor();
}

void release_pages(const Tensor& tensor) {
  if (const auto* mapping = tensor.storage().data_ptr().cast_context<Mapping>(unmap))
    ::madvise(mapping->start, mapping->size, MADV_DONTNEED);
}

}  // namespace reverie
