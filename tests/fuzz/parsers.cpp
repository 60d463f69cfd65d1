// A libFuzzer target for the parser that FUZZ_PARSER names. .ci/fuzz builds and runs it.
// Bad input may only ever give an Error.

#include <fstream>
#include <set>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/folder_classes.hpp"
#include "data/npy.hpp"
#include "data/readers.hpp"
#include "encoders/backbone_config.hpp"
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

/// A CSV file, a JSON file, or the text of --classes.
void fuzz_lists(const std::string& text) {
  static const Dataset images = Dataset::from_pixels({0, 0, 0}, {1, 1, 1}, {"1", "a:b", "1"});
  written("a.png", "");
  if (text[0] % 3 == 1) {
    images.select(text.substr(1));
  } else {
    Dataset::open(written(text[0] % 3 == 0 ? "list.csv" : "list.json", text.substr(1)));
  }
}

/// Each line is the path of an image.
void fuzz_folders(const std::string& text) {
  std::set<std::string> paths;
  for (const std::string_view line : split(text, '\n'))
    paths.insert(fs::path(std::string(line) + ".png").lexically_normal().relative_path());
  classes_by_layout({FileTree("."), {paths.begin(), paths.end()}, {}, "train"});
}

void fuzz_config(const std::string& text) {
  const std::size_t cut = std::min(text.find('\n'), text.size());
  BackboneConfig::parse(BackboneConfig::published(text.substr(0, cut), text.substr(cut)).text());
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
    if (parser == "folders") reverie::fuzz_folders(bytes);
    if (parser == "archives") reverie::Dataset::open(reverie::written("set.tar", bytes));
    if (parser == "config") reverie::fuzz_config(bytes);
  } catch (const reverie::Error&) {
    return 0;
  }
  return 0;
}
