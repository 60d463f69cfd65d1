#include "store/safetensors.hpp"

#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>
#include <fstream>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/memory.hpp"
#include "store/mapping.hpp"

namespace reverie {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

using Json = nlohmann::json;

// The checksum is the header's first value, so that it can be found and verified before any of
// the file is parsed.
constexpr std::string_view kHeaderStart = R"({"__metadata__":{"checksum":")";
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::size_t kChecksumAt = kLengthBytes + kHeaderStart.size();
constexpr std::size_t kChecksumDigits = 32;
constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr std::size_t kMaxDimensions = 8;

constexpr std::array<std::pair<std::string_view, at::ScalarType>, 7> kTypes = {
    {{"F32", at::kFloat},
     {"F64", at::kDouble},
     {"I64", at::kLong},
     {"BF16", at::kBFloat16},
     {"F16", at::kHalf},
     {"I8", at::kChar},
     {"U8", at::kByte}}};

std::string_view bytes_of(const Tensor& tensor) {
  return {static_cast<const char*>(tensor.const_data_ptr()), tensor.nbytes()};
}

std::string hexadecimal(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

/// XXH3-128 of `head`, less the checksum's own digits, and then of the tensors.
std::string checksum(std::string_view head, const std::vector<Tensor>& tensors = {}) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  const auto add = [&](std::string_view bytes) {
    XXH3_128bits_update(&state, bytes.data(), bytes.size());
  };
  add(head.substr(0, kChecksumAt));
  add(head.substr(kChecksumAt + kChecksumDigits));
  for (const Tensor& tensor : tensors) add(bytes_of(tensor));
  return hexadecimal(XXH3_128bits_digest(&state));
}

Tensor parse_tensor(const std::string& name, const Json& entry, const Tensor& data) {
  const auto type_name = entry.at("dtype").get<std::string>();
  const auto* type = std::ranges::find(kTypes, type_name, &decltype(kTypes)::value_type::first);
  if (type == kTypes.end()) fail("tensor '{}' has the unknown type {}", name, type_name);
  const auto shape = entry.at("shape").get<std::vector<int64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::pair<int64_t, int64_t>>();

  auto bytes = static_cast<int64_t>(at::elementSize(type->second));
  bool valid = shape.size() <= kMaxDimensions && begin >= 0 && begin <= end && end <= data.numel();
  // An empty tensor's other sizes must not overflow either: they make its strides.
  for (const int64_t size : shape) {
    valid =
        valid && size >= 0 && !__builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes);
  }
  if (std::ranges::contains(shape, 0)) bytes = 0;
  if (!valid || bytes != end - begin) fail("tensor '{}' does not fit its place in the file", name);
  if (bytes == 0) return at::empty(shape, type->second);
  const Tensor own = data.slice(0, begin, end);
  const bool aligned = own.storage_offset() % at::elementSize(type->second) == 0;
  return (aligned ? own : own.clone()).view(type->second).view(shape);
}

TensorFile parse(const Tensor& file) {
  const std::string_view bytes = bytes_of(file);
  std::uint64_t length = 0;
  if (bytes.size() < kLengthBytes) fail("it is cut short");
  std::memcpy(&length, bytes.data(), kLengthBytes);
  if (length > bytes.size() - kLengthBytes) {
    fail("its header has a wrong length");
  }
  if (length > kMaxHeaderBytes) fail("its header is over the limit of {} bytes", kMaxHeaderBytes);
  const Json header = parse_shallow_json(bytes.substr(kLengthBytes, length));
  if (!header.is_object()) fail("its header is not an object");
  const Tensor data = file.slice(0, static_cast<int64_t>(kLengthBytes + length));
  TensorFile contents;
  for (const auto& [name, entry] : header.items()) {
    if (name == "__metadata__") {
      entry.get_to(contents.metadata);
    } else {
      contents.tensors[name] = parse_tensor(name, entry, data);
    }
  }
  contents.metadata.erase("checksum");
  return contents;
}

/// The file's header, and the tensors that follow it.
std::pair<std::string, std::vector<Tensor>> laid_out(const TensorFile& contents) {
  nlohmann::ordered_json header;
  header["__metadata__"]["checksum"] = std::string(kChecksumDigits, '0');
  for (const auto& [key, value] : contents.metadata) header["__metadata__"][key] = value;

  // The format allows no gaps, so wide types go first to keep every tensor aligned.
  std::vector<std::pair<std::string, Tensor>> ordered(contents.tensors.begin(),
                                                      contents.tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& entry) { return entry.second.element_size(); });
  std::vector<Tensor> tensors;
  std::size_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    const auto* type =
        std::ranges::find(kTypes, tensor.scalar_type(), &decltype(kTypes)::value_type::second);
    if (type == kTypes.end()) fail("tensor '{}' has a type that cannot be saved", name);
    header[name] = {{"dtype", type->first},
                    {"shape", tensor.sizes().vec()},
                    {"data_offsets", {offset, offset + tensor.nbytes()}}};
    offset += tensor.nbytes();
    tensors.push_back(tensor.cpu().contiguous());
  }

  std::string head = std::string(kLengthBytes, '\0') + header.dump();
  head.resize((head.size() + 63) / 64 * 64, ' ');
  const std::uint64_t length = head.size() - kLengthBytes;
  std::memcpy(head.data(), &length, kLengthBytes);
  head.replace(kChecksumAt, kChecksumDigits, checksum(head, tensors));
  return {head, tensors};
}

}  // namespace

Tensor read_bytes(const fs::path& path) {
  require_readable(path);
  std::ifstream stream(path, std::ios::binary | std::ios::ate);
  // The open file's size, not the path's: a writer may have replaced it since.
  const int64_t size = std::max<int64_t>(stream.tellg(), 0);
  require_memory(static_cast<double>(size), fmt::format("reading '{}'", path.string()),
                 "check that it is the right file");
  const Tensor file = at::empty({size}, at::kByte);
  if (!stream.seekg(0).read(static_cast<char*>(file.mutable_data_ptr()), file.numel())) {
    fail("cannot read '{}'", path.string());
  }
  return file;
}

TensorFile parse_safetensors(const Tensor& file) {
  try {
    return parse(file);
  } catch (const Json::exception& error) {
    fail("its header is not valid: {}", error.what());
  }
}

std::string hash_of(const Tensor& bytes) {
  constexpr std::size_t kBytesAtOnce = std::size_t{1} << 23U;
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::size_t done = 0; done < bytes.nbytes(); done += kBytesAtOnce) {
    const std::string_view some = bytes_of(bytes).substr(done, kBytesAtOnce);
    XXH3_128bits_update(&state, some.data(), some.size());
    release_pages(bytes);
  }
  return hexadecimal(XXH3_128bits_digest(&state));
}

Tensor tensor_file_bytes(const TensorFile& contents) {
  auto [head, tensors] = laid_out(contents);
  for (Tensor& tensor : tensors) tensor = tensor.flatten().view(at::kByte);
  tensors.insert(tensors.begin(), at::from_blob(head.data(), {std::ssize(head)}, at::kByte));
  return at::cat(tensors);
}

void write_tensor_file(const fs::path& path, const TensorFile& contents, const Access& access,
                       const std::function<void()>& when_written) {
  const auto [head, tensors] = laid_out(contents);
  AtomicFile file(path, access);
  file.write(head);
  for (const Tensor& tensor : tensors) file.write(bytes_of(tensor));
  file.commit(when_written);
}

std::map<std::string, std::string> read_metadata(const fs::path& path) {
  const std::string start = first_bytes(path, kChecksumAt);
  if (start.size() < kChecksumAt || !start.ends_with(kHeaderStart)) return {};
  std::uint64_t length = 0;
  std::memcpy(&length, start.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) return {};
  try {
    return parse_shallow_json(first_bytes(path, kLengthBytes + length).substr(kLengthBytes))
        .at("__metadata__");
  } catch (const std::exception&) {
    return {};
  }
}

void require_own_file(const fs::path& path, const std::string& format, const char* ending) {
  if (first_bytes(path, 1).empty()) return;
  const std::string found = read_metadata(path)["format"];
  if (found == format || (found.empty() && fs::canonical(path).string().ends_with(ending))) return;
  fail("'{}' holds something else, which would be lost; move it away", path.string());
}

TensorFile read_tensor_file(const fs::path& path) {
  require_readable(path);
  std::ifstream stream(path, std::ios::binary);
  std::string start(kChecksumAt + kChecksumDigits, '\0');
  stream.read(start.data(), std::ssize(start));
  if (!stream || start.compare(kLengthBytes, kHeaderStart.size(), kHeaderStart) != 0) {
    fail("'{}' is not a Reverie model, or its start is damaged", path.string());
  }

  const Tensor file = read_bytes(path);
  const std::string_view bytes = bytes_of(file);
  if (bytes.size() < start.size() ||
      checksum(bytes) != bytes.substr(kChecksumAt, kChecksumDigits)) {
    fail("'{}' is damaged or cut short: its checksum does not match", path.string());
  }
  TensorFile contents;
  at_place(fmt::format("'{}' is not a valid model", path.string()),
           [&] { contents = parse_safetensors(file); });
  return contents;
}

}  // namespace reverie
