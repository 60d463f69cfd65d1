#include "files/helpers.hpp"

#include <sys/wait.h>
#include <zlib.h>

#include "data/codecs/vips.hpp"

namespace reverie::test {

vips::VImage image_of(const Tensor& pixels) {
  start_vips();
  const Tensor dense = pixels.contiguous();
  const vips::VImage image(vips_image_new_from_memory_copy(dense.const_data_ptr(), dense.nbytes(),
                                                           dense.size(1), dense.size(0),
                                                           dense.size(2), VIPS_FORMAT_UCHAR));
  const auto space = dense.size(2) < 3 ? VIPS_INTERPRETATION_B_W : VIPS_INTERPRETATION_sRGB;
  return image.copy(vips::VImage::option()->set("interpretation", space));
}

void write_classes(const std::string& root, const std::vector<ClassCount>& classes) {
  for (const auto& [name, count] : classes) {
    fs::create_directories(fs::path(root) / name);
    const Tensor images = pictures(name, count);
    for (int64_t i = 0; i < count; ++i) {
      image_of(images[i]).pngsave(fmt::format("{}/{}/{}.png", root, name, i).c_str());
    }
  }
}

std::string idx_bytes(const Tensor& bytes) {
  std::string file = {0, 0, 8, static_cast<char>(bytes.dim())};
  for (const int64_t size : bytes.sizes()) {
    for (const int shift : {24, 16, 8, 0}) file += static_cast<char>(size >> shift);
  }
  const Tensor dense = bytes.to(at::kByte).contiguous();
  return file.append(static_cast<const char*>(dense.const_data_ptr()), dense.nbytes());
}

void write_gzipped(const std::string& path, const std::string& bytes) {
  gzFile file = gzopen(path.c_str(), "wb");
  gzfwrite(bytes.data(), 1, bytes.size(), file);
  gzclose(file);
}

Outcome run(const std::vector<std::string>& arguments) {
  const Scratch scratch;
  const std::string command =
      fmt::format("'{}' '{}' >'{}' 2>'{}'", REVERIE_COMMAND, fmt::join(arguments, "' '"),
                  scratch / "out", scratch / "err");
  const int status = std::system(command.c_str());  // NOLINT(bugprone-command-processor)
  const auto text = [&](const std::string& name) {
    return fs::is_empty(scratch / name) ? "" : read_file(scratch / name);
  };
  return {WEXITSTATUS(status), text("out"), text("err")};
}

std::vector<std::string> with_tiny_flags(std::vector<std::string> arguments,
                                         const std::string& method, int64_t steps) {
  arguments.insert(arguments.end(), {"--method", method});
  for (const auto& [name, value] : tiny(method, steps).settings) {
    arguments.insert(arguments.end(), {"--set", fmt::format("{}={}", name, value)});
  }
  return arguments;
}

}  // namespace reverie::test
