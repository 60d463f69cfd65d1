#pragma once

#include "core/tensor.hpp"
#include "store/files.hpp"

namespace reverie {

/// A file's bytes, read-only and without a copy. They change if the file is written to, so copy
/// whatever is kept.
Tensor map_bytes(const fs::path& path);

/// If `tensor` is part of a mapped file, that file's pages leave this process's memory until they
/// are read again.
void release_pages(const Tensor& tensor);

}  // namespace reverie
