#pragma once

#include <ATen/Version.h>

#include <bit>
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

/// Runs plain loops, compiled once for each instruction set, at the level that ATen chose for this
/// processor. ATEN_CPU_CAPABILITY=avx2 or =default lowers it.
template <class Loops>
void run(const Loops& loops) {
#ifdef __x86_64__
  static const std::string level = at::get_cpu_capability();
  if (level == "AVX512") return run_avx512(loops);
  if (level == "AVX2") return run_avx2(loops);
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

/// Calls `kernel` with a value of the tensor's element type: bf16, fp32 or fp64.
template <class Kernel>
void for_type(const Tensor& tensor, const Kernel& kernel) {
  if (tensor.scalar_type() == at::kBFloat16) return kernel(at::BFloat16());
  if (tensor.scalar_type() == at::kDouble) return kernel(double());
  kernel(float());
}

}  // namespace reverie::simd
