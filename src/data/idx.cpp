#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

constexpr char kUnsignedByte = 0x08;
constexpr char kInteger = 0x0c;

int64_t big_endian(std::string_view bytes) {
  int64_t value = 0;
  for (const char byte : bytes) value = (value * 256) + static_cast<unsigned char>(byte);
  return value;
}

struct IdxArray {
  std::vector<int64_t> shape;
  std::size_t value_bytes = 1;
  std::string data;
};

IdxArray read_array(const fs::path& path) {
  const ByteReader reader = open_maybe_gzipped(path);
  const auto read = [&](std::size_t count) {
    std::string bytes = reader(count);
    if (bytes.size() < count) fail("cannot read '{}': it is cut short", path.string());
    return bytes;
  };
  const std::string magic = read(4);
  if (magic[0] != 0 || magic[1] != 0 || (magic[2] != kUnsignedByte && magic[2] != kInteger)) {
    fail("'{}' is not an IDX file of bytes or 32-bit integers", path.string());
  }
  IdxArray array;
  array.value_bytes = magic[2] == kInteger ? 4 : 1;
  int64_t values = 1;
  for (int64_t left = big_endian(magic.substr(3)); left > 0; --left) {
    const int64_t size = big_endian(read(4));
    if (size == 0) fail("'{}' is empty", path.string());
    if (size > kMaxArrayBytes / values) {
      fail("'{}' declares more than the limit of {} values", path.string(), kMaxArrayBytes);
    }
    values *= size;
    array.shape.push_back(size);
  }
  array.data = read(values * array.value_bytes);
  // Reading past the end also makes zlib verify its checksum.
  if (!reader(1).empty()) fail("'{}' is longer than its header says", path.string());
  return array;
}

/// train-images-idx3-ubyte becomes train-labels-idx1-ubyte.
fs::path labels_path(const fs::path& images) {
  std::string name = images.filename().string();
  for (const auto& [from, to] :
       {std::pair("idx3", "idx1"), {"idx4", "idx1"}, {"images", "labels"}}) {
    const std::size_t at = name.rfind(from);
    if (at != std::string::npos) name.replace(at, std::string_view(from).size(), to);
  }
  if (name.ends_with(".gz")) name.resize(name.size() - 3);
  const fs::path plain = images.parent_path() / name;
  const fs::path zipped = images.parent_path() / (name + ".gz");
  return !fs::exists(plain) && fs::exists(zipped) ? zipped : plain;
}

std::vector<std::string> read_labels(const fs::path& path, int64_t images) {
  const IdxArray array = read_array(path);
  if (array.shape != std::vector{images}) {
    fail("'{}' has the shape {}, expected a label for each of {} images", path.string(),
         array.shape, images);
  }
  std::vector<std::string> labels;
  for (std::size_t at = 0; at < array.data.size(); at += array.value_bytes) {
    const int64_t label = big_endian(std::string_view(array.data).substr(at, array.value_bytes));
    labels.push_back(std::to_string(static_cast<std::int32_t>(label)));
  }
  return labels;
}

}  // namespace

bool is_idx(const fs::path& path) {
  const std::string magic = open_maybe_gzipped(path)(4);
  return magic.size() == 4 && magic[0] == 0 && magic[1] == 0 && magic[2] >= kUnsignedByte &&
         magic[2] <= 0x0e;
}

ImageList read_idx(const fs::path& path, const std::string& name) {
  const auto array = std::make_shared<IdxArray>(read_array(path));
  std::vector<int64_t> shape = array->shape;
  if (shape.size() == 3) shape.push_back(1);
  if (shape.size() != 4 || (shape[3] != 1 && shape[3] != 3) || array->value_bytes != 1) {
    fail("'{}' has the shape {}, expected bytes of images x height x width (x 3)", path.string(),
         array->shape);
  }
  const Tensor pixels = at::from_blob(array->data.data(), shape, [array](void*) {}, at::kByte);

  const fs::path labels = labels_path(path);
  if (fs::exists(labels) && labels != path) {
    return ImageList::of(array_source(pixels, name), read_labels(labels, shape[0]));
  }
  ImageList images = ImageList::of(array_source(pixels, name), std::vector<std::string>(shape[0]));
  images.label_problem = fmt::format(
      "'{}' has no labels file; expected names like x-images-idx3-ubyte and "
      "x-labels-idx1-ubyte in one folder",
      path.string());
  return images;
}

}  // namespace reverie
