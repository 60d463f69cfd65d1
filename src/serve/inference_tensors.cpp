#include "serve/inference_tensors.hpp"

#include <sodium.h>

#include <cstring>
#include <utility>

#include "core/fail.hpp"
#include "serve/limits.hpp"

namespace reverie::serving {
namespace {

using Values = std::vector<const nlohmann::json*>;

/// The protocol allows both flat and nested lists.
void flatten(const nlohmann::json& data, Values& values) {
  if (!data.is_array()) return values.push_back(&data);
  for (const nlohmann::json& each : data) flatten(each, values);
}

std::string from_base64(const std::string& text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), "\r\n", &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0)
    fail<UsageError>("in JSON, each 'image' must be a file's bytes in base64");
  bytes.resize(size);
  return bytes;
}

/// Each has its length before it, in four bytes.
std::vector<std::string> split_files(std::string_view binary) {
  std::vector<std::string> files;
  while (!binary.empty() && files.size() <= kMostImagesInRequest) {
    std::uint32_t size = 0;
    if (binary.size() >= sizeof size) std::memcpy(&size, binary.data(), sizeof size);
    if (binary.size() < sizeof size + size) fail<UsageError>("the bytes of 'image' are cut short");
    files.emplace_back(binary.substr(sizeof size, size));
    binary.remove_prefix(sizeof size + size);
  }
  return files;
}

std::vector<std::int64_t> shape_of(const nlohmann::json& input) {
  std::vector<std::int64_t> shape;
  double values = 1;
  for (const nlohmann::json& size : input.at("shape")) {
    if (!size.is_number_unsigned() || size == 0)
      fail<UsageError>("a shape's sizes must be whole numbers from 1");
    values *= size.get<double>();
    shape.push_back(size.get<std::int64_t>());
  }
  if (shape.empty() || values > kMostBytesToPredict ||
      std::cmp_greater(shape[0], kMostImagesInRequest))
    fail<UsageError>("a request holds from 1 to {} images, in up to {} MiB", kMostImagesInRequest,
                     kMostBytesToPredict >> 20U);
  return shape;
}

Dataset files_in(const std::vector<std::int64_t>& shape, const Values& values,
                 std::string_view binary) {
  std::vector<std::string> files = split_files(binary);
  for (const nlohmann::json* each : values)
    files.push_back(from_base64(each->get_ref<const std::string&>()));
  if (std::ssize(files) != shape[0] || shape.size() > 2 || (shape.size() == 2 && shape[1] != 1))
    fail<UsageError>("'image' has the shape [{}], and {} files", fmt::join(shape, ", "),
                     files.size());
  return Dataset::from_encoded(std::move(files));
}

Dataset pixels_in(const std::vector<std::int64_t>& shape, const Values& values,
                  std::string_view binary) {
  std::vector<std::uint8_t> pixels(binary.begin(), binary.end());
  for (const nlohmann::json* each : values) {
    if (!each->is_number_unsigned() || *each > 255)
      fail<UsageError>("'pixels' must be whole numbers from 0 to 255");
    pixels.push_back(each->get<std::uint8_t>());
  }
  if (shape.size() != 4 || (shape[3] != 1 && shape[3] != 3))
    fail<UsageError>("'pixels' must be [images, height, width, 1 or 3], not [{}]",
                     fmt::join(shape, ", "));
  const ImageShape image{shape[1], shape[2], shape[3]};
  if (std::ssize(pixels) != shape[0] * image.values())
    fail<UsageError>("'pixels' has the shape [{}], and {} values", fmt::join(shape, ", "),
                     pixels.size());
  return Dataset::from_pixels(std::move(pixels), image);
}

template <class Value>
void append(std::string& bytes, Value value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

Dataset images_in(const nlohmann::json& input, std::string_view binary) {
  Values values;
  if (input.contains("data")) flatten(input["data"], values);
  const std::pair<std::string, std::string> kind = {input.at("name"), input.at("datatype")};
  if (kind.first == "image" && kind.second == "BYTES")
    return files_in(shape_of(input), values, binary);
  if (kind.first == "pixels" && kind.second == "UINT8")
    return pixels_in(shape_of(input), values, binary);
  fail<UsageError>("the input must be 'image' of BYTES or 'pixels' of UINT8, not '{}' of {}",
                   kind.first, kind.second);
}

std::string to_binary(const std::string& datatype, const Json& values) {
  std::string bytes;
  for (const Json& value : values) {
    if (datatype == "FP32") {
      append(bytes, value.get<float>());
    } else if (datatype == "BOOL") {
      append(bytes, value.get<bool>());
    } else {
      const auto& text = value.get_ref<const std::string&>();
      append(bytes, static_cast<std::uint32_t>(text.size()));
      bytes += text;
    }
  }
  return bytes;
}

}  // namespace reverie::serving
