#include <algorithm>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "reverie/results.hpp"

namespace reverie {
namespace {

/// NumPy's .npy format, version 1. Its header is padded to a multiple of 64 bytes.
std::string npy(const std::string& type, const std::string& shape, std::string_view values) {
  std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}), }}", type, shape);
  header.resize(117, ' ');
  return std::string("\x93NUMPY\x01\x00\x76\x00", 10) + header + '\n' + std::string(values);
}

std::string npy_of_texts(const std::vector<std::string>& texts) {
  std::vector<std::u32string> all;
  std::size_t longest = 1;
  for (const std::string& text : texts)
    longest = std::max(longest, all.emplace_back(to_utf32(text)).size());
  std::u32string letters;
  for (const std::u32string& text : all) letters += text + std::u32string(longest - text.size(), 0);
  return npy(fmt::format("<U{}", longest), fmt::format("{},", texts.size()),
             {reinterpret_cast<const char*>(letters.data()), sizeof(char32_t) * letters.size()});
}

}  // namespace

void Features::save(const fs::path& npz) const {
  check_output(npz, {".npz"});
  std::map<std::string, std::string> arrays;
  arrays["features.npy"] =
      npy("<f4", fmt::format("{}, {}", inputs.size(), length),
          {reinterpret_cast<const char*>(values.data()), sizeof(float) * values.size()});
  arrays["width.npy"] = npy("<i8", "1,", {reinterpret_cast<const char*>(&width), sizeof width});
  arrays["inputs.npy"] = npy_of_texts(inputs);
  if (!std::ranges::contains(labels, "")) arrays["labels.npy"] = npy_of_texts(labels);
  write_file(npz, zipped(arrays));
}

}  // namespace reverie
