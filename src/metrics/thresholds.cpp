#include "metrics/thresholds.hpp"

#include <algorithm>
#include <cmath>

namespace reverie {
namespace {

// Keeps 0.05 x 20 from falling just short of 1.
constexpr double kRounding = 1e-9;
// Clear of the score itself, whose last digits differ between precisions.
constexpr double kClearance = 1e-3;

/// May be -1.
std::int64_t errors_allowed(std::int64_t images, double rate) {
  return static_cast<std::int64_t>((static_cast<double>(images + 1) * rate) + kRounding) - 1;
}

}  // namespace

std::int64_t images_needed_for(double rate) {
  return static_cast<std::int64_t>(std::ceil((1 / rate) - kRounding)) - 1;
}

std::optional<double> alarm_threshold(std::vector<double> scores, double rate) {
  const std::int64_t allowed =
      std::min(errors_allowed(std::ssize(scores), rate), std::ssize(scores) - 1);
  if (allowed < 0) return std::nullopt;
  std::ranges::nth_element(scores, scores.begin() + allowed, std::greater());
  return scores[allowed] + kClearance;
}

std::optional<double> confidence_threshold(std::vector<Outcome> outcomes, double accuracy) {
  std::ranges::sort(outcomes, std::greater(), &Outcome::confidence);
  std::optional<double> threshold;
  std::int64_t errors = 0;
  for (std::int64_t kept = 1; kept <= std::ssize(outcomes); ++kept) {
    const Outcome& last = outcomes[kept - 1];
    errors += last.is_right ? 0 : 1;
    const double next =
        kept < std::ssize(outcomes) ? outcomes[kept].confidence : last.confidence - kClearance;
    if (next < last.confidence && errors <= errors_allowed(kept, 1 - accuracy))
      threshold = (last.confidence + next) / 2;
  }
  return threshold;
}

}  // namespace reverie
