#include <gtest/gtest.h>

#include "core/allocator.hpp"

int main(int count, char** words) {
  reverie::keep_freed_memory();
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}
