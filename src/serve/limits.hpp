#pragma once

#include <cstddef>

// docs/serving.md states these.

namespace reverie::serving {

inline constexpr std::size_t kMostBytesToPredict = std::size_t{64} << 20U;
inline constexpr std::size_t kMostBytesToLearn = std::size_t{256} << 20U;
inline constexpr std::size_t kMostImagesInRequest = 1000;
inline constexpr std::size_t kMostBytesInName = 256;

/// Each holds a thread. There are more of those, so that a refusal never waits for one.
inline constexpr int kMostPredictionsAtOnce = 32;
inline constexpr int kMostChangesAtOnce = 8;
inline constexpr std::size_t kConnections = 64;

}  // namespace reverie::serving
