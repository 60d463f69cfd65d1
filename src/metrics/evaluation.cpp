#include "metrics/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {

ConfusionCounter::ConfusionCounter(const std::vector<std::string>& model_classes,
                                   const std::vector<ClassCount>& data_classes)
    : known_(model_classes.size()), labels_(model_classes) {
  for (const std::string& name : model_classes) positions_.emplace(name, positions_.size());
  for (const ClassCount& each : data_classes) {
    if (positions_.emplace(each.name, labels_.size()).second) labels_.push_back(each.name);
  }
}

void ConfusionCounter::add(const std::string& truth, std::int64_t predicted, double confidence) {
  const std::size_t label = positions_.at(truth);
  ++cells_[{label, predicted}];
  const auto bin =
      static_cast<std::size_t>(confidence * static_cast<double>(overconfidence_.size()));
  overconfidence_[std::min(bin, overconfidence_.size() - 1)] +=
      confidence - (std::cmp_equal(label, predicted) ? 1 : 0);
}

Evaluation ConfusionCounter::result() const {
  Evaluation result;
  result.labels = labels_;
  const std::size_t side = labels_.size() <= Evaluation::kMostLabelsInMatrix ? labels_.size() : 0;
  result.confusion.assign(side, std::vector<std::int64_t>(side));
  for (const auto& [place, images] : cells_) {
    const auto [truth, predicted] = place;
    if (result.cells.empty() || result.cells.back().truth != truth)
      result.per_class.push_back({labels_[truth], 0, 0, std::cmp_less(truth, known_)});
    result.cells.push_back({truth, predicted, images});
    result.per_class.back().images += images;
    if (truth == predicted) result.per_class.back().correct = images;
    if (side > 0) result.confusion[truth][predicted] = images;
  }
  for (const ClassScore& score : result.per_class) {
    result.images += score.images;
    result.accuracy += static_cast<double>(score.correct);
    result.balanced_accuracy += score.accuracy();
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
