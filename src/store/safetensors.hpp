#pragma once

#include <map>
#include <string>

#include "core/tensor.hpp"
#include "store/files.hpp"

namespace reverie {

struct TensorFile {
  std::map<std::string, std::string> metadata;
  NamedTensors tensors;
};

/// A file's bytes, aligned for any type.
Tensor read_bytes(const fs::path& path);

/// Any safetensors file. The tensors share the memory of `file`.
TensorFile parse_safetensors(const Tensor& file);

/// XXH3-128 of a CPU tensor's bytes, in hexadecimal.
std::string hash_of(const Tensor& bytes);

/// Writes a safetensors file atomically, with a checksum of all of it in the metadata.
void write_tensor_file(const fs::path& path, const TensorFile& contents,
                       Previous previous = Previous::ignore);

/// Reads what write_tensor_file() wrote. Throws if any bit has changed.
TensorFile read_tensor_file(const fs::path& path);

}  // namespace reverie
