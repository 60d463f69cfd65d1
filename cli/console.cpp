#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cmath>

#include "core/text.hpp"
#include "store/files.hpp"

namespace reverie::cli {
namespace {

constexpr int kBarWidth = 20;

}  // namespace

std::string duration_text(double seconds) {
  const auto whole = std::llround(seconds);
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m {:02}s", whole / 60, whole % 60);
  return fmt::format("{}h {:02}m", whole / 3600, whole / 60 % 60);
}

Console::Console() : terminal_(::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

void Console::progress(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.phase != last_.phase || progress.done <= last_.done) {
    phase_start_ = last_shown_ = last_event_;
  }
  last_ = progress;
  last_event_ = now;
  if (quiet) return;

  const double elapsed = std::chrono::duration<double>(now - phase_start_).count();
  const std::string phase = printable(progress.phase);
  const std::string loss = progress.loss ? fmt::format(", loss {:.4g}", *progress.loss) : "";
  if (progress.done >= progress.total) {
    clear();
    if (elapsed >= 1) say(fmt::format("{}: done in {}{}", phase, duration_text(elapsed), loss));
    return;
  }
  if (now - last_shown_ < std::chrono::milliseconds(terminal_ ? 100 : 10'000)) return;
  last_shown_ = now;
  const double share = static_cast<double>(progress.done) / static_cast<double>(progress.total);
  const std::string status = fmt::format("{:.0f}%, {} left{}", 100 * share,
                                         duration_text(elapsed * (1 - share) / share), loss);
  if (!terminal_) return say(fmt::format("{}: {}", phase, status));
  const std::string filled(static_cast<std::size_t>(share * kBarWidth), '=');
  // Wrapping is off while the bar is drawn, so that a narrow window cuts it instead of scrolling.
  fmt::print(stderr, "\r\033[?7l{} [{:<{}}] {}\033[K\033[?7h", phase, filled, kBarWidth, status);
  bar_shown_ = true;
}

void Console::say(const std::string& message) {
  clear();
  fmt::print(stderr, "{}\n", printable(message));
}

void Console::clear() {
  if (bar_shown_) fmt::print(stderr, "\r\033[K");
  bar_shown_ = false;
}

}  // namespace reverie::cli
