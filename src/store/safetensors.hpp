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

/// Writes a safetensors file atomically, with a checksum of all of it in the metadata. See
/// AtomicFile for the rest.
void write_tensor_file(const fs::path& path, const TensorFile& contents, const Access& access = {},
                       const std::function<void()>& when_written = {});

/// The bytes that it would write.
Tensor tensor_file_bytes(const TensorFile& contents);

/// Reads what write_tensor_file() wrote. Throws if any bit has changed.
TensorFile read_tensor_file(const fs::path& path);

/// The metadata of such a file, with its "checksum", from its header alone. Empty for any other.
std::map<std::string, std::string> read_metadata(const fs::path& path);

/// For a file of our own that lies beside a model, and is replaced or removed without asking.
/// Throws if `path` holds something other than this `format`, unless that is only a damaged file
/// with the usual `ending`.
void require_own_file(const fs::path& path, const std::string& format, const char* ending);

}  // namespace reverie
