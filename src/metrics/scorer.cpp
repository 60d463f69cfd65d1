#include "metrics/scorer.hpp"

#include <algorithm>

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr std::size_t kMostMistakes = 24;

/// All positions if `names` is empty.
Tensor positions_of(const std::vector<std::string>& names,
                    const std::vector<std::string>& classes) {
  if (names.empty()) return at::arange(std::ssize(classes));
  std::vector<int64_t> positions;
  for (const std::string& name : names) {
    positions.push_back(std::ranges::find(classes, name) - classes.begin());
    if (positions.back() == std::ssize(classes)) {
      fail<UsageError>("the model has no class '{}'", name);
    }
  }
  return index_tensor(positions);
}

}  // namespace

Scorer::Scorer(const std::vector<std::string>& model_classes,
               const std::vector<ClassCount>& data_classes, const std::vector<std::string>& among)
    : classes_(model_classes),
      allowed_(positions_of(among, model_classes)),
      counter_(model_classes, data_classes) {}

void Scorer::add(const Tensor& logits, const std::vector<std::string>& truths) {
  const auto [confidences, chosen] =
      logits.cpu().index_select(1, allowed_).softmax(1, at::kDouble).max(1);
  const Tensor best = allowed_.index_select(0, chosen);
  for (std::size_t i = 0; i < truths.size(); ++i, ++seen_) {
    if (truths[i].empty()) continue;
    const int64_t guess = best.const_data_ptr<int64_t>()[i];
    const double confidence = confidences.const_data_ptr<double>()[i];
    counter_.add(truths[i], guess, confidence);
    if (classes_[guess] != truths[i])
      mistakes_.push_back({seen_, truths[i], {classes_[guess], confidence}});
  }
  std::ranges::stable_sort(mistakes_, std::greater(),
                           [](const Mistake& each) { return each.guess.confidence; });
  mistakes_.resize(std::min(mistakes_.size(), kMostMistakes));
}

Evaluation Scorer::result(double least_confidence) const {
  Evaluation result = counter_.result(least_confidence);
  result.mistakes = mistakes_;
  return result;
}

}  // namespace reverie
