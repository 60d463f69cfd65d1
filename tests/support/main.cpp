#include <gtest/gtest.h>

#include "core/process.hpp"

int main(int count, char** words) {
  reverie::tune_process();
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}
