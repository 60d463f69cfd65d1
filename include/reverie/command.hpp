#pragma once

namespace reverie {

/// The whole `reverie` command, for a program's main(). It tunes the process's allocator and
/// handles its signals. Returns the exit status.
int run_command_line(int count, char** words);

}  // namespace reverie
