#include "encoders/input_options.hpp"

#include <algorithm>
#include <bit>

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr std::int64_t kSmallSide = 32;
constexpr std::int64_t kMostSide = 128;

}  // namespace

void InputOptions::declare(OptionTable& table) {
  table
      .add("size", size, {0, 1036},
           "Side that images are scaled to. 0 chooses: a backbone's own, else 32 at most.")
      .fixed();
  table.add("colour", colour, {"auto", "grey", "rgb"}, "auto follows the first task's images.")
      .fixed();
}

ImageShape InputOptions::any_shape(ImageShape native, std::int64_t least_side) const {
  if (native.is_vectors()) fail<UsageError>("only the method analytic takes feature vectors");
  if (size > 0 && (size < least_side || size > kMostSide)) {
    fail<UsageError>("option 'size' must be from {} to {} for this network, not {}", least_side,
                     kMostSide, size);
  }
  ImageShape shape = native;
  if (colour != "auto") shape.channels = colour == "grey" ? 1 : 3;
  if (size > 0 || std::min(native.height, native.width) < least_side ||
      native.height * native.width > kSmallSide * kSmallSide) {
    shape.height = shape.width = size > 0 ? size : kSmallSide;
  }
  return shape;
}

ImageShape InputOptions::square_shape(ImageShape native) const {
  const std::int64_t side = size > 0 ? size : kSmallSide;
  if (side < 16 || side > kMostSide || !std::has_single_bit(static_cast<std::uint64_t>(side))) {
    fail<UsageError>("option 'size' must be 16, 32, 64 or 128 for this network, not {}", side);
  }
  return {side, side, any_shape(native).channels};
}

}  // namespace reverie
