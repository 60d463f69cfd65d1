#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace reverie {

/// How a model turns scores into decisions. Learner::tune() sets it, and the model file keeps it.
struct OperatingPoint {
  /// The share of each class among the images to come. The other classes split the rest evenly.
  std::map<std::string, double> priors = {};
  /// Added to a class's logit, which moves its threshold against all the others.
  std::map<std::string, double> biases = {};
  double least_confidence = 0;  ///< An answer below it is marked for review.

  bool operator==(const OperatingPoint&) const = default;
};

/// What Learner::tune() is to reach. With nothing set, it removes the operating point.
struct Targets {
  std::map<std::string, double> priors = {};
  /// The share of false alarms to accept. It needs one of the next two.
  std::optional<double> false_alarms = {};
  std::string normal = {};  ///< A false alarm is an image of this class that is called another.
  std::string alarm = {};   ///< A false alarm is an image of another class that is called this.
  /// The accuracy to reach on the answers that are not marked for review.
  std::optional<double> accuracy = {};
  /// Instead of that: the confidence below which to mark them. It needs no images.
  std::optional<double> least_confidence = {};
};

/// How the held-out images fare at the new operating point.
struct Tuning {
  std::int64_t images = 0;
  std::optional<double> false_alarms = {};
  std::optional<double> caught = {};    ///< Of the images that should raise the alarm, if any.
  std::optional<double> coverage = {};  ///< The share that is not marked for review.
  std::optional<double> accuracy = {};  ///< On those.
};

}  // namespace reverie
