#pragma once

#include <vips/vips8>

#include "support/support.hpp"

namespace reverie::test {

/// From [height, width, channels] bytes.
vips::VImage image_of(const Tensor& pixels);

/// Writes pictures() of each class as PNG files under `root`.
void write_classes(const std::string& root, const std::vector<ClassCount>& classes);

std::string idx_bytes(const Tensor& bytes);

void write_gzipped(const std::string& path, const std::string& bytes);

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs the reverie command.
Outcome run(const std::vector<std::string>& arguments);

/// The flags for tiny().
std::vector<std::string> with_tiny_flags(std::vector<std::string> arguments,
                                         const std::string& method, int64_t steps = 4);

}  // namespace reverie::test
