#pragma once

#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace reverie {

inline void require_whole_numbers(const nlohmann::json& value) {
  if (value.is_number_float()) fail("its JSON has {} where a whole number belongs", value.dump());
  if (!value.is_structured()) return;
  for (const nlohmann::json& inner : value) require_whole_numbers(inner);
}

/// For text from a file. Copying a deeply nested value would overflow the stack.
inline nlohmann::json parse_json(std::string_view text) {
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

/// The same where all numbers must be whole: the library casts any to an integer, even 1e99.
inline nlohmann::json parse_shallow_json(std::string_view text) {
  nlohmann::json parsed = parse_json(text);
  require_whole_numbers(parsed);
  return parsed;
}

}  // namespace reverie
