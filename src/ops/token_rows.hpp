#pragma once

#include <algorithm>
#include <limits>

#include "ops/simd.hpp"

// Loops over one token's values, to be called within simd::run(). They are only as exact as the
// int8 products between them need.

namespace reverie::rows {

/// Of values that are not negative, whose bits are ordered as integers are.
template <class Term>
float largest(int64_t size, const Term& term) {
  std::int32_t most = 0;
#pragma omp simd reduction(max : most)
  for (int64_t i = 0; i < size; ++i) most = std::max(most, std::bit_cast<std::int32_t>(term(i)));
  return std::bit_cast<float>(most);
}

/// Of values of either sign.
template <class Term>
float highest(int64_t size, const Term& term) {
  // Flipping the other bits of negative values orders them all as integers.
  const auto ordered = [](std::int32_t bits) { return bits < 0 ? bits ^ 0x7fffffff : bits; };
  std::int32_t most = std::numeric_limits<std::int32_t>::min();
#pragma omp simd reduction(max : most)
  for (int64_t i = 0; i < size; ++i)
    most = std::max(most, ordered(std::bit_cast<std::int32_t>(term(i))));
  return std::bit_cast<float>(ordered(most));
}

/// The nearest integer to a value within 127 of zero.
inline std::int8_t level(float value) {
  return static_cast<std::int8_t>(static_cast<std::int32_t>(value + 128.5F) - 128);
}

/// value = low + step x byte
struct Scale {
  float low;
  float step;
};

/// Spreads values that are all above `floor` over the 256 bytes.
inline Scale quantise(const float* values, int64_t size, float floor, std::uint8_t* bytes) {
  const float top = largest(size, [=](int64_t i) { return std::abs(values[i]); }) + 1e-20F;
  const float step = (top + std::min(top, -floor)) / 254;
  // Zero falls on a byte, so the many values near it gain no bias.
  const float zero = std::ceil((std::min(top, -floor) / step) - 1e-3F);
  const float inverse = 1 / step;
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) {
    bytes[i] =
        static_cast<std::uint8_t>(static_cast<std::int32_t>((values[i] * inverse) + (zero + 0.5F)));
  }
  return {-zero * step, step};
}

inline void layer_norm(const float* x, int64_t size, const float* gain, const float* shift,
                       float epsilon, float* result) {
  const auto count = static_cast<float>(size);
  const float mean = simd::sum<float>(size, [=](int64_t i) { return x[i]; }) / count;
  const float variance =
      simd::sum<float>(size, [=](int64_t i) { return (x[i] - mean) * (x[i] - mean); }) / count;
  const float inverse = 1 / std::sqrt(variance + epsilon);
#pragma omp simd
  for (int64_t i = 0; i < size; ++i) result[i] = ((x[i] - mean) * inverse * gain[i]) + shift[i];
}

inline constexpr float kLeastGelu = -0.172F;

/// To 6e-4, by a minimax polynomial for the normal distribution, which reaches 0 and 1 at 3.8.
inline float gelu(float x) {
  float held = x < -3.8F ? -3.8F : x;
  held = held > 3.8F ? 3.8F : held;
  const float square = held * held;
  float series = (square * -4.41385614e-7F) + 2.50225968e-5F;
  series = (square * series) - 5.91168120e-4F;
  series = (square * series) + 7.68266433e-3F;
  series = (square * series) - 6.21402402e-2F;
  series = (square * series) + 0.396094365F;
  return (x < -3.8F ? 0.F : x) * (0.5F + (held * series));
}

/// Two to the power of x, which is not positive, to a relative 1e-4.
inline float exp2(float x) {
  constexpr float kRounder = 12582912.F;  // As in simd::exp().
  x = x < -60.F ? -60.F : x;
  const float shifted = x + kRounder;
  const float r = x - (shifted - kRounder);
  const float series = 0.999928F + (r * (0.693261F + (r * (0.242611F + (r * 0.0551718F)))));
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(series) +
                              (std::bit_cast<std::uint32_t>(shifted) << 23U));
}

/// The numerators of a softmax in base two. Returns their sum.
inline float powers(const float* scores, int64_t size, float* result) {
  const float top = highest(size, [=](int64_t i) { return scores[i]; });
  return simd::sum<float>(size, [=](int64_t i) { return result[i] = exp2(scores[i] - top); });
}

}  // namespace reverie::rows
