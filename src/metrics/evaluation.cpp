#include "metrics/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"

namespace reverie {

ConfusionCounter::ConfusionCounter(const std::vector<std::string>& model_classes,
                                   const std::vector<ClassCount>& data_classes)
    : known_(model_classes.size()), labels_(model_classes) {
  for (const std::string& name : model_classes) positions_.emplace(name, positions_.size());
  for (const ClassCount& each : data_classes) {
    if (positions_.emplace(each.name, labels_.size()).second) labels_.push_back(each.name);
  }
  const auto classes = static_cast<double>(labels_.size());
  require_memory(3 * sizeof(std::int64_t) * classes * classes, "the confusion matrix",
                 "score fewer classes");
  confusion_.assign(labels_.size(), std::vector<std::int64_t>(labels_.size()));
}

void ConfusionCounter::add(const std::string& truth, std::int64_t predicted, double confidence) {
  const std::size_t label = positions_.at(truth);
  ++confusion_[label][predicted];
  const auto bin =
      static_cast<std::size_t>(confidence * static_cast<double>(overconfidence_.size()));
  overconfidence_[std::min(bin, overconfidence_.size() - 1)] +=
      confidence - (std::cmp_equal(label, predicted) ? 1 : 0);
}

Evaluation ConfusionCounter::result() const {
  Evaluation result;
  result.labels = labels_;
  result.confusion = confusion_;
  for (std::size_t i = 0; i < labels_.size(); ++i) {
    const std::int64_t images = std::reduce(confusion_[i].begin(), confusion_[i].end());
    if (images == 0) continue;
    result.per_class.push_back({labels_[i], images, confusion_[i][i], i < known_});
    result.images += images;
    result.accuracy += static_cast<double>(confusion_[i][i]);
    result.balanced_accuracy += result.per_class.back().accuracy();
  }
  if (result.images == 0) fail("none of the images can be read");
  result.accuracy /= static_cast<double>(result.images);
  result.balanced_accuracy /= static_cast<double>(result.per_class.size());
  for (const double gap : overconfidence_) {
    result.calibration_error += std::abs(gap) / static_cast<double>(result.images);
  }
  std::ranges::sort(result.per_class, natural_less, &ClassScore::name);
  return result;
}

}  // namespace reverie
