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

}  // namespace reverie
