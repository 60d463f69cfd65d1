#include <gtest/gtest.h>

#include "core/process.hpp"
#include "support/support.hpp"

int main(int count, char** words) {
  reverie::tune_process();
  const reverie::test::Scratch state;
  ::setenv("XDG_STATE_HOME", (state / "state").c_str(), 1);
  testing::InitGoogleTest(&count, words);
  return RUN_ALL_TESTS();
}
