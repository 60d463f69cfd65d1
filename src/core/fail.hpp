#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "reverie/error.hpp"

namespace reverie {

template <class Kind = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Kind(fmt::format(format, std::forward<Args>(args)...));
}

/// Runs `action`, and puts `where` before the message of any Error from it.
template <class Action>
void at_place(const std::string& where, const Action& action) {
  try {
    action();
  } catch (const UsageError& error) {
    fail<UsageError>("{}: {}", where, error.what());
  } catch (const Error& error) {
    fail("{}: {}", where, error.what());
  }
}

}  // namespace reverie
