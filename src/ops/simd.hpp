#pragma once

#include <ATen/Version.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>

#include "core/tensor.hpp"

namespace reverie::simd {

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx512f,avx512bw,avx512vl,avx512dq,fma"),
  gnu::flatten]] void run_avx512(const Loops& loops) {
  loops();
}

template <class Loops>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(const Loops& loops) {
  loops();
}
#endif

enum class Level : std::uint8_t { baseline, avx2, avx512 };

/// The one that ATen chose for this processor. ATEN_CPU_CAPABILITY=avx2 or =default lowers it.
inline Level level() {
  static const Level chosen = [] {
    const std::string name = at::get_cpu_capability();
    if (name == "AVX512") return Level::avx512;
    return name == "AVX2" ? Level::avx2 : Level::baseline;
  }();
  return chosen;
}

/// Runs plain loops, compiled once for each level.
template <class Loops>
void run(const Loops& loops) {
#ifdef __x86_64__
  if (level() == Level::avx512) return run_avx512(loops);
  if (level() == Level::avx2) return run_avx2(loops);
#endif
  loops();
}

// Conversions without branches, which compilers vectorise.

template <class Real>
Real load(Real value) {
  return value;
}

inline float load(at::BFloat16 value) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(value.x) << 16U);
}

template <class Real>
void store(Real& to, Real value) {
  to = value;
}

inline void store(at::BFloat16& to, float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  to.x = static_cast<std::uint16_t>((bits + 0x7fffU + ((bits >> 16U) & 1U)) >> 16U);
}

inline double exp(double x) {
  return std::exp(x);
}

/// To a few units in the last place, with x held within [-60, 60].
inline float exp(float x) {
  x = x < -60.F ? -60.F : x;
  x = x > 60.F ? 60.F : x;
  // x = n ln 2 + r. Adding 1.5 * 2^23 rounds to an integer, and leaves n in the low bits.
  constexpr float kRounder = 12582912.F;
  const float shifted = (x * 1.44269504F) + kRounder;
  const float n = shifted - kRounder;
  const float r = (x - (n * 0.693359375F)) + (n * 2.12194440e-4F);
  const float tail = (1.F / 6) + (r * ((1.F / 24) + (r * ((1.F / 120) + (r * (1.F / 720))))));
  const float series = 1 + (r * (1 + (r * (0.5F + (r * tail)))));
  return series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127U) << 23U);
}

/// The sum of term(0) to term(size - 1), in the same order at every vector width.
template <class Real, class Term>
Real sum(int64_t size, const Term& term) {
  constexpr int64_t kLanes = 16;
  std::array<Real, kLanes> lanes{};
  const int64_t whole = size - (size % kLanes);
  for (int64_t start = 0; start < whole; start += kLanes) {
#pragma omp simd
    for (int64_t i = 0; i < kLanes; ++i) lanes[i] += term(start + i);
  }
  // By halves, since one chain of additions would take as long as a short row does.
#pragma GCC unroll 4
  for (int64_t half = kLanes / 2; half > 0; half /= 2) {
#pragma omp simd
    for (int64_t i = 0; i < half; ++i) lanes[i] += lanes[half + i];
  }
  Real total = lanes[0];
  for (int64_t i = whole; i < size; ++i) total += term(i);
  return total;
}

/// Calls `kernel` with a value of the tensor's element type: bf16, fp32 or fp64.
template <class Kernel>
void for_type(const Tensor& tensor, const Kernel& kernel) {
  if (tensor.scalar_type() == at::kBFloat16) return kernel(at::BFloat16());
  if (tensor.scalar_type() == at::kDouble) return kernel(double());
  kernel(float());
}

}  // namespace reverie::simd
