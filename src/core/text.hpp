#pragma once

#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reverie {

/// "did you mean 'x'?" if a name is close to `wrong`, else a list of the names.
std::string suggest(std::string_view wrong, const std::vector<std::string>& names);

/// Orders runs of digits by value, so that "img2" comes before "img10".
bool natural_less(std::string_view left, std::string_view right);

std::string ascii_lower(std::string text);

std::string_view trim(std::string_view text);

/// Every piece, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Spells out control characters, which a terminal would obey.
std::string printable(std::string_view text);

/// The number that all of `text` spells, if any.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace reverie
