#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace reverie {

/// For the start of a program's main(). The library leaves its host's process alone.
inline void tune_process() {
#ifdef __GLIBC__
  // Blocks handed back to the kernel would have to be cleared again for the next step.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
  // LLVM's OpenMP threads yield while they wait. If another program wants the core, each yield
  // gives away a whole time slice, and training crawls.
  ::setenv("KMP_USE_YIELD", "0", /*overwrite=*/0);
  ::setenv("KMP_BLOCKTIME", "200us", /*overwrite=*/0);
}

}  // namespace reverie
