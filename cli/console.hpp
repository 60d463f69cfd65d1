#pragma once

#include <chrono>
#include <string>

#include "reverie/options.hpp"

namespace reverie::cli {

/// Standard error: a bar with the time left on a terminal, and a line now and then elsewhere.
class Console {
 public:
  Console();

  void progress(const Progress& progress);

  /// Prints a line, first removing the bar.
  void say(const std::string& message);

  /// Removes the bar, before anything else is printed.
  void clear();

  bool quiet = false;  ///< No progress.

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool bar_shown_ = false;
  Progress last_;
  Clock::time_point last_event_ = Clock::now();
  Clock::time_point phase_start_;
  Clock::time_point last_shown_;
};

/// "42s", "3m 05s" or "2h 10m".
std::string duration_text(double seconds);

}  // namespace reverie::cli
