#pragma once

#include "core/option_table.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// The size and colour that a method works at.
struct InputOptions {
  std::int64_t size = 0;
  std::string colour = "auto";

  void declare(OptionTable& table);

  /// For networks that take any size from `least_side` up.
  ImageShape any_shape(ImageShape native, std::int64_t least_side = 1) const;

  /// For networks that halve or double the size four times.
  ImageShape square_shape(ImageShape native) const;
};

}  // namespace reverie
