#include "learner/lookalikes.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_map>

#include "data/codecs.hpp"

namespace reverie {
namespace {

constexpr std::size_t kMostComparisons = 1'000'000;
// Shorter words are often one letter apart: horse and house, boat and coat.
constexpr std::size_t kLeastLettersForASlip = 5;
constexpr std::size_t kLeastLettersForAWrongLetter = 7;

bool is_digit(char letter) {
  return std::isdigit(static_cast<unsigned char>(letter)) != 0;
}

/// Without case, a final s, and the separators that do not part two numbers.
std::string skeleton(const std::string& name) {
  const std::string loose = loose_name(name);
  std::string kept;
  for (std::size_t i = 0; i < loose.size(); ++i) {
    const bool separates = std::string_view(" -_.'").contains(loose[i]);
    const bool before_number = i + 1 < loose.size() && is_digit(loose[i + 1]);
    if (!separates || (before_number && (i == 0 || is_digit(loose[i - 1])))) kept += loose[i];
  }
  if (kept.size() > 3 && kept.ends_with('s')) kept.pop_back();
  return kept;
}

/// Whether a letter inside the word was added, dropped, changed or swapped with the next.
bool one_slip_apart(std::string_view first, std::string_view second) {
  const std::size_t shorter = std::min(first.size(), second.size());
  if (shorter < kLeastLettersForASlip || first[0] != second[0] || first.back() != second.back())
    return false;
  while (!first.empty() && !second.empty() && first[0] == second[0]) {
    first.remove_prefix(1);
    second.remove_prefix(1);
  }
  while (!first.empty() && !second.empty() && first.back() == second.back()) {
    first.remove_suffix(1);
    second.remove_suffix(1);
  }
  if (std::ranges::any_of(first, is_digit) || std::ranges::any_of(second, is_digit)) return false;
  if (first.size() != second.size()) return first.size() + second.size() == 1;
  if (first.size() == 1) return shorter >= kLeastLettersForAWrongLetter;
  return first.size() == 2 && first[0] == second[1] && first[1] == second[0];
}

}  // namespace

std::vector<std::pair<std::string, std::string>> lookalikes(const std::vector<std::string>& names,
                                                            std::size_t first_new) {
  if (first_new == names.size()) return {};
  const bool finds_slips = (names.size() - first_new) * names.size() <= kMostComparisons;
  std::vector<std::pair<std::string, std::string>> pairs;
  std::vector<std::string> skeletons;
  std::unordered_map<std::string, std::size_t> firsts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    skeletons.push_back(skeleton(names[i]));
    std::size_t other = firsts.emplace(skeletons[i], i).first->second;
    if (i < first_new) continue;
    for (std::size_t j = 0; finds_slips && other == i && j < i; ++j) {
      if (one_slip_apart(skeletons[j], skeletons[i])) other = j;
    }
    if (other != i) pairs.emplace_back(names[other], names[i]);
  }
  return pairs;
}

}  // namespace reverie
