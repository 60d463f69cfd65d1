#pragma once

#include "nets/initializer.hpp"
#include "reverie/dataset.hpp"

namespace reverie {

/// Six convolutions, two at each of `width`, 2 x `width` and 4 x `width` channels.
struct PlainNet {
  Network early;  ///< The first four.
  Network fifth;
  Network sixth;

  static PlainNet make(ImageShape input, int64_t width, Initializer& initializer);

  /// The last layer's mean over the image.
  Network top() const;
  static int64_t top_size(int64_t width) { return 4 * width; }

  /// Pools each of the last three, since early layers tell apart classes that later ones were not
  /// trained on.
  Network pyramid() const;
  static int64_t pyramid_size(int64_t width) { return 28 * width; }

  bool same_as(const PlainNet& other) const;

  Slots slots(const std::string& name);
};

}  // namespace reverie
