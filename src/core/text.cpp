#include "core/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>
#include <span>

#include "core/fail.hpp"

namespace reverie {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == to[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

bool is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

/// Removes the leading digits of `text` and returns them without leading zeros.
std::string_view take_number(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits.substr(std::min(digits.find_first_not_of('0'), digits.size()));
}

std::uint32_t code_of(std::string_view letter) {
  std::uint32_t code = static_cast<unsigned char>(letter[0]) & (0x7fU >> letter.size());
  for (const unsigned char byte : letter.substr(1)) code = (code << 6U) | (byte & 0x3fU);
  return code;
}

/// The C1 controls, the line and paragraph separators, and those that reorder the text around them.
bool is_control(std::uint32_t code) {
  return code <= 0x9f || code == 0x61c || code == 0x200e || code == 0x200f ||
         (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

/// The bytes of the UTF-8 letter that `text` starts with, or 0 if that is none that XML allows.
std::size_t letter_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return 1;
  const auto length = static_cast<std::size_t>(std::countl_one(first));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  for (const unsigned char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0U) != 0x80U) return 0;
  }
  const std::uint32_t code = code_of(text.substr(0, length));
  const bool shortest = code >= std::array<std::uint32_t, 3>{0x80, 0x800, 0x10000}[length - 2];
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return shortest && !surrogate && code != 0xfffe && code != 0xffff && code <= 0x10ffff ? length
                                                                                        : 0;
}

}  // namespace

std::string suggest(std::string_view wrong, const std::vector<std::string>& names) {
  if (names.empty()) return "there are none";
  const auto distance = [&](const std::string& name) {
    const bool is_part = wrong.size() > 3 && name.contains(wrong);
    return std::min(edit_distance(wrong, name), is_part ? 2 : std::string::npos);
  };
  const std::string& nearest = *std::ranges::min_element(names, {}, distance);
  if (distance(nearest) <= wrong.size() / 2) return fmt::format("did you mean '{}'?", nearest);
  const std::size_t shown = std::min<std::size_t>(names.size(), 16);
  return fmt::format("expected one of {}{}", fmt::join(std::span(names).first(shown), ", "),
                     shown < names.size() ? ", ..." : "");
}

bool natural_less(std::string_view left, std::string_view right) {
  std::string_view a = left;
  std::string_view b = right;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      const std::string_view x = take_number(a);
      const std::string_view y = take_number(b);
      if (x != y) return std::pair(x.size(), x) < std::pair(y.size(), y);
    } else if (a[0] != b[0]) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? left < right : a.empty();
}

std::string ascii_lower(std::string text) {
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return text;
}

std::string_view trim(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0, end = 0; begin <= text.size(); begin = end + 1) {
    end = std::min(text.find(separator, begin), text.size());
    pieces.push_back(text.substr(begin, end - begin));
  }
  return pieces;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text[0]);
    const std::string_view letter = text.substr(0, std::max<std::size_t>(1, letter_length(text)));
    if (byte < 0x20 || byte == 0x7f || letter_length(text) == 0) {
      shown += fmt::format("\\x{:02x}", byte);
    } else if (letter.size() > 1 && is_control(code_of(letter))) {
      shown += fmt::format("\\u{:04x}", code_of(letter));
    } else {
      shown += letter;
    }
    text.remove_prefix(letter.size());
  }
  return shown;
}

}  // namespace reverie
