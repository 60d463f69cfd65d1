#pragma once

#include "commands.hpp"

namespace reverie::cli {

using Command = int (*)(const Arguments&, Console&);

/// Fills in `arguments`. Returns the command to run, or null if help was all that was asked for.
Command parse(int count, char** words, Arguments& arguments, Console& console);

}  // namespace reverie::cli
