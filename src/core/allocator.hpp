#pragma once

#include <cstdlib>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace reverie {

/// Stops glibc from handing large blocks back to the kernel, which would have to clear them again
/// for the next step. For a program's main(): the library leaves its host's allocator alone.
inline void keep_freed_memory() {
#ifdef __GLIBC__
  mallopt(M_MMAP_THRESHOLD, 1 << 25);
  mallopt(M_TRIM_THRESHOLD, 1 << 30);
#endif
}

}  // namespace reverie
