#pragma once

#include "nets/network.hpp"

namespace reverie {

/// A bottleneck before each of a transformer's last blocks: x += up(relu(down(norm(x)))).
struct Adapters {
  static constexpr int64_t kRank = 32;
  static constexpr double kLength = 0.5;  ///< Of their output, beside the publisher's own.

  Tensor down;  ///< [blocks, kRank, width]
  Tensor up;    ///< [blocks, width, kRank]

  static Adapters none(int64_t width);

  /// They change nothing until they have learned.
  static Adapters fresh(int64_t blocks, int64_t width, Random random);

  int64_t blocks() const { return down.size(0); }

  Network layer(int64_t block) const;

  bool same_as(const Adapters& other) const;

  Slots slots();
};

}  // namespace reverie
