#pragma once

#include "metrics/thresholds.hpp"
#include "reverie/results.hpp"

namespace reverie {

/// Counts predictions against the truth, matching classes by name.
class ConfusionCounter {
 public:
  ConfusionCounter(const std::vector<std::string>& model_classes,
                   const std::vector<ClassCount>& data_classes);

  /// `predicted` is a position among the model's classes.
  void add(const std::string& truth, std::int64_t predicted, double confidence = 1);

  /// Answers under `least_confidence` are those for review.
  Evaluation result(double least_confidence = 0) const;

 private:
  std::size_t known_;
  std::vector<std::string> labels_;
  std::map<std::string, std::size_t> positions_;
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> cells_;
  std::vector<Outcome> outcomes_;
};

}  // namespace reverie
