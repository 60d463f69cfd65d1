#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace reverie {

/// The publisher's own output, and no other.
inline constexpr const char* kLastLayerOnly = "c12";
/// Chosen by `bench/layers.py`.
inline constexpr const char* kUsualLayers = "c12 p12*0.4 c9*0.4 p9*0.4 c6*0.4 p6*0.4";

/// A place in a vision transformer where a vector is read, normalised, and scaled to a length.
struct Tap {
  enum class Kind : std::uint8_t { class_token, mean_patch };

  Kind kind = Kind::class_token;
  std::int64_t twelfths = 12;  ///< Of the network's depth, so that one list suits any depth.
  double length = 1;

  /// How many of `depth` blocks come before it.
  std::size_t blocks_of(std::size_t depth) const { return ((twelfths * depth) + 11) / 12; }
};

/// From the option backbone.layers, such as "c12 c9 p6*0.7". Throws unless it starts with c12.
std::vector<Tap> parse_taps(const std::string& text);

}  // namespace reverie
