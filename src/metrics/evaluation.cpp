#include "metrics/evaluation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

constexpr std::size_t kBins = 15;
constexpr std::size_t kCoveragePoints = 50;

std::vector<AnswerGroup> reliability_of(const std::vector<Outcome>& outcomes) {
  std::vector<AnswerGroup> bins(kBins);
  for (const auto& [confidence, is_right] : outcomes) {
    AnswerGroup& bin = bins[std::min(static_cast<std::size_t>(confidence * kBins), kBins - 1)];
    ++bin.images;
    bin.confidence += confidence;
    bin.accuracy += is_right ? 1 : 0;
  }
  std::erase_if(bins, [](const AnswerGroup& bin) { return bin.images == 0; });
  for (AnswerGroup& bin : bins) {
    bin.confidence /= static_cast<double>(bin.images);
    bin.accuracy /= static_cast<double>(bin.images);
  }
  return bins;
}

AnswerGroup from_confidence(const std::vector<Outcome>& outcomes, double least) {
  AnswerGroup group{.confidence = least};
  for (const auto& [confidence, is_right] : outcomes) {
    if (confidence < least) continue;
    ++group.images;
    group.accuracy += is_right ? 1 : 0;
  }
  group.accuracy /= std::max(1.0, static_cast<double>(group.images));
  return group;
}

std::vector<AnswerGroup> coverage_of(std::vector<Outcome> outcomes) {
  std::ranges::sort(outcomes, std::greater(), &Outcome::confidence);
  std::vector<AnswerGroup> points;
  for (std::size_t point = 1; point <= kCoveragePoints; ++point) {
    const double least = outcomes[((point * outcomes.size()) - 1) / kCoveragePoints].confidence;
    if (points.empty() || least < points.back().confidence)
      points.push_back(from_confidence(outcomes, least));
  }
  return points;
}

}  // namespace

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
  outcomes_.push_back({confidence, std::cmp_equal(label, predicted)});
}

Evaluation ConfusionCounter::result(double least_confidence) const {
  Evaluation result;
  result.labels = labels_;
  const std::size_t side = labels_.size() <= Evaluation::kMostLabelsInMatrix ? labels_.size() : 0;
  result.confusion.assign(side, std::vector<std::int64_t>(side));
  std::vector<std::int64_t> answers(labels_.size());
  for (const auto& [place, images] : cells_) {
    const auto [truth, predicted] = place;
    answers[predicted] += images;
    if (result.cells.empty() || result.cells.back().truth != truth)
      result.per_class.push_back({labels_[truth], 0, 0, std::cmp_less(truth, known_)});
    result.cells.push_back({truth, predicted, images});
    result.per_class.back().images += images;
    if (truth == predicted) result.per_class.back().correct = images;
    if (side > 0) result.confusion[truth][predicted] = images;
  }
  for (ClassScore& score : result.per_class) {
    score.predicted = answers[positions_.at(score.name)];
    result.images += score.images;
    result.accuracy += static_cast<double>(score.correct);
    result.balanced_accuracy += score.accuracy();
  }
  if (result.images == 0) fail("none of the images can be read");
  result.accuracy /= static_cast<double>(result.images);
  result.balanced_accuracy /= static_cast<double>(result.per_class.size());
  result.reliability = reliability_of(outcomes_);
  for (const AnswerGroup& bin : result.reliability) {
    result.calibration_error += std::abs(bin.confidence - bin.accuracy) *
                                static_cast<double>(bin.images) /
                                static_cast<double>(result.images);
  }
  result.coverage = coverage_of(outcomes_);
  if (least_confidence > 0) result.unreviewed = from_confidence(outcomes_, least_confidence);
  std::ranges::sort(result.per_class, natural_less, &ClassScore::name);
  return result;
}

}  // namespace reverie
