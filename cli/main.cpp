#include <cstdio>
#include <cstdlib>

#include "reverie/command.hpp"

int main(int count, char** words) {
  const int status = reverie::run_command_line(count, words);
  std::fflush(nullptr);
  std::_Exit(status);  // LibTorch's destructors would take 0.1 s to deregister its operations.
}
