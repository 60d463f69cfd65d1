#pragma once

#include <cstdint>
#include <optional>
#include <vector>

// Thresholds from held-out images. Each counts one error more than it sees, as split conformal
// prediction does, so that the rate holds on average for new images of the same kind.

namespace reverie {

struct Outcome {
  double confidence = 0;
  bool is_right = false;
};

/// The fewest images that can show an error rate to be as low as `rate`.
std::int64_t images_needed_for(double rate);

/// The value that a new score exceeds with a chance of at most `rate`. Nothing if there are too
/// few.
std::optional<double> alarm_threshold(std::vector<double> scores, double rate);

/// The lowest confidence from which answers are right with this `accuracy`, if there is one.
std::optional<double> confidence_threshold(std::vector<Outcome> outcomes, double accuracy);

}  // namespace reverie
