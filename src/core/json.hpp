#pragma once

#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace reverie {

/// For text from a file: copying a deeply nested value would overflow the stack.
inline nlohmann::json parse_shallow_json(std::string_view text) {
  constexpr int kMaxDepth = 16;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '\\') ++at;
    if (letter == '"') quoted = !quoted;
    if (!quoted && (letter == ']' || letter == '}')) --depth;
    if (!quoted && (letter == '[' || letter == '{') && ++depth > kMaxDepth)
      fail("its JSON is nested too deeply");
  }
  return nlohmann::json::parse(text);
}

}  // namespace reverie
