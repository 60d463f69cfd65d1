#pragma once

namespace reverie {

/// Whether products are faster in bf16 than in fp32. Without AMX, Intel's bf16 instructions do
/// fewer of them a cycle.
inline bool has_fast_bf16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16") &&
         (__builtin_cpu_is("amd") || __builtin_cpu_supports("amx-bf16"));
#else
  return false;
#endif
}

}  // namespace reverie
