#include "reverie/command.hpp"

int main(int count, char** words) {
  return reverie::run_command_line(count, words);
}
