#pragma once

#include "core/random.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// Images of random pixels, in `classes` classes numbered from `first_class`.
inline Dataset noise(int64_t images, int first_class, int classes, int64_t side,
                     int64_t channels = 1) {
  const Tensor pixels =
      Random(first_class).integers({images * side * side * channels}, 256).to(at::kByte);
  std::vector<std::string> labels(images);
  for (int64_t i = 0; i < images; ++i) labels[i] = std::to_string(first_class + (i % classes));
  const auto* first = pixels.const_data_ptr<std::uint8_t>();
  return Dataset::from_pixels({first, first + pixels.numel()}, {side, side, channels}, labels);
}

}  // namespace reverie
