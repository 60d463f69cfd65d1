#include "data/npy.hpp"

#include <algorithm>
#include <cstring>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

constexpr std::uint32_t kMaxHeaderBytes = 1U << 16U;

/// The text between `open` and `close` after `key`, in the header's Python dictionary.
std::string field(const std::string& header, const std::string& key, char open, char close) {
  const std::size_t at = header.find("'" + key + "':");
  const std::size_t begin = at == std::string::npos ? at : header.find(open, at + key.size() + 2);
  const std::size_t end = begin == std::string::npos ? begin : header.find(close, begin + 1);
  if (end == std::string::npos) fail("its header has no {}", key);
  return header.substr(begin + 1, end - begin - 1);
}

std::vector<int64_t> parse_shape(const std::string& text) {
  std::vector<int64_t> shape;
  for (const std::string_view part : split(text, ',')) {
    if (trim(part).empty()) continue;
    const auto size = parse_number<int64_t>(trim(part));
    if (!size || *size < 1) fail("its shape is ({})", text);
    shape.push_back(*size);
  }
  return shape;
}

std::string decode_text(std::string_view bytes, bool wide) {
  if (!wide) return std::string(bytes.substr(0, bytes.find('\0')));
  std::u32string letters(bytes.size() / 4, 0);
  std::memcpy(letters.data(), bytes.data(), bytes.size());
  return to_utf8(letters.substr(0, letters.find(U'\0')));
}

}  // namespace

NpyArray parse_npy(const ByteReader& reader) {
  const auto read = [&](std::size_t count) {
    std::string bytes = reader(count);
    if (bytes.size() < count) fail("it is cut short");
    return bytes;
  };
  const std::string magic = read(8);
  if (!magic.starts_with("\x93NUMPY")) fail("it is not a NumPy array");
  const std::string length_bytes = read(magic[6] == 1 ? 2 : 4);
  std::uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  if (length > kMaxHeaderBytes) fail("its header is over the limit of {} bytes", kMaxHeaderBytes);
  const std::string header = read(length);

  static const std::map<std::string, at::ScalarType> types = {
      {"|u1", at::kByte},   {"|i1", at::kChar}, {"|b1", at::kBool},   {"<i2", at::kShort},
      {"<u2", at::kUInt16}, {"<i4", at::kInt},  {"<u4", at::kUInt32}, {"<i8", at::kLong},
      {"<u8", at::kUInt64}, {"<f2", at::kHalf}, {"<f4", at::kFloat},  {"<f8", at::kDouble}};
  const std::string type = field(header, "descr", '\'', '\'');
  const bool wide = type.starts_with("<U");
  const int64_t size = type.size() > 2 ? parse_number<std::int16_t>(type.substr(2)).value_or(0) : 0;
  if (size < 1 || !(wide || type.starts_with("|S") || types.contains(type))) {
    fail("its type is '{}'; expected little-endian numbers or strings, not Python objects", type);
  }
  const int64_t item_bytes = wide ? 4 * size : size;
  NpyArray array{parse_shape(field(header, "shape", '(', ')')), {}, {}};
  int64_t total = item_bytes;
  for (const int64_t each : array.shape) {
    if (each > kMaxArrayBytes / total) fail("it is over the limit of {} bytes", kMaxArrayBytes);
    total *= each;
  }
  const auto data = std::make_shared<std::string>(read(total));
  // Reading past the end also makes the archive verify its checksum.
  if (!reader(1).empty()) fail("it is longer than its header says");

  if (!types.contains(type)) {
    for (int64_t at = 0; at < total; at += item_bytes) {
      array.texts.push_back(decode_text(std::string_view(*data).substr(at, item_bytes), wide));
    }
    return array;
  }
  const bool by_columns = header.contains("'fortran_order': True");
  std::vector<int64_t> strides(array.shape.size());
  for (int64_t step = 1, i = 0; i < std::ssize(strides); ++i) {
    const int64_t axis = by_columns ? i : std::ssize(strides) - 1 - i;
    strides[axis] = std::exchange(step, step * array.shape[axis]);
  }
  array.values =
      at::from_blob(data->data(), array.shape, strides, [data](void*) {}, types.at(type));
  // Few operations exist for the wider unsigned types.
  if (type == "<u4" || type == "<u8") array.values = array.values.to(at::kLong);
  return array;
}

}  // namespace reverie
