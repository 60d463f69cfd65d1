#include "encoders/taps.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {

std::vector<Tap> parse_taps(const std::string& text) {
  const std::vector<std::string_view> words = split(text, ' ');
  std::vector<Tap> taps;
  for (const std::string_view word : words) {
    if (!word.starts_with('c') && !word.starts_with('p')) break;
    const std::vector<std::string_view> numbers = split(word.substr(1), '*');
    const Tap tap{word[0] == 'c' ? Tap::Kind::class_token : Tap::Kind::mean_patch,
                  parse_number<std::int64_t>(numbers[0]).value_or(0),
                  numbers.size() == 1 ? 1 : parse_number<double>(numbers[1]).value_or(0)};
    if (numbers.size() > 2 || tap.twelfths < 1 || tap.twelfths > 12 || !(tap.length > 0) ||
        tap.length > 100)
      break;
    taps.push_back(tap);
  }
  if (taps.empty() || taps.size() != words.size() || words[0] != kLastLayerOnly) {
    fail<UsageError>(
        "option 'backbone.layers' must be c12 and any others, as in 'c12 c9 p6*0.7', not '{}'",
        text);
  }
  std::ranges::stable_sort(taps, std::greater(), &Tap::twelfths);
  return taps;
}

}  // namespace reverie
