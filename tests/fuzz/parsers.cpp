// A libFuzzer target for the parser that FUZZ_PARSER names. .ci/fuzz builds and runs it.
// Bad input may only ever give an Error.

#include <fstream>

#include "core/fail.hpp"
#include "data/npy.hpp"
#include "data/readers.hpp"
#include "learner/model.hpp"

namespace reverie {
namespace {

fs::path written(const std::string& name, std::string_view bytes) {
  static const fs::path folder = environment("FUZZ_FOLDER");
  std::ofstream(folder / name, std::ios::binary) << bytes;
  return folder / name;
}

/// Past the checksum, which anyone can forge and no fuzzer would.
void fuzz_model(std::string bytes) {
  parse_model(
      parse_safetensors(at::from_blob(bytes.data(), {std::ssize(bytes)}, at::kByte).clone()),
      at::kCPU);
}

/// The first byte says where the labels file ends and the images file starts.
void fuzz_idx(std::string_view bytes) {
  const std::size_t cut =
      std::min<std::size_t>(bytes.size(), 1 + static_cast<unsigned char>(bytes[0]));
  written("x-labels-idx1-ubyte", bytes.substr(1, cut - 1));
  const ImageList list = read_idx(written("x-images-idx3-ubyte", bytes.substr(cut)), "x");
  list.read({list.items.data(), 1}, {4, 4, 1});
}

void fuzz_npy(std::string_view bytes) {
  parse_npy([&](std::size_t count) {
    std::string part(bytes.substr(0, count));
    bytes.remove_prefix(part.size());
    return part;
  });
}

/// Both kinds: a CSV file of paths and classes, and the text of --classes.
void fuzz_lists(const std::string& text) {
  static const Dataset images = Dataset::from_pixels({0, 0, 0}, {1, 1, 1}, {"1", "a:b", "1"});
  if (text[0] % 2 == 0) {
    written("a.png", "");
    read_csv_list(written("list.csv", text.substr(1)));
  } else {
    images.select(text.substr(1));
  }
}

}  // namespace
}  // namespace reverie

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const std::string parser = reverie::environment("FUZZ_PARSER");
  if (size == 0) return 0;
  const std::string bytes(data, size);
  try {
    if (parser == "model") reverie::fuzz_model(bytes);
    if (parser == "idx") reverie::fuzz_idx(bytes);
    if (parser == "npy") reverie::fuzz_npy(bytes);
    if (parser == "lists") reverie::fuzz_lists(bytes);
  } catch (const reverie::Error&) {
    return 0;
  }
  return 0;
}
