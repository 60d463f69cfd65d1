#pragma once

#include "core/tensor.hpp"
#include "metrics/evaluation.hpp"

namespace reverie {

/// Turns batches of logits into an Evaluation.
class Scorer {
 public:
  /// If `among` names any classes, the others are never chosen.
  Scorer(const std::vector<std::string>& model_classes, const std::vector<ClassCount>& data_classes,
         const std::vector<std::string>& among);

  /// An image whose truth is "" is passed over.
  void add(const Tensor& logits, const std::vector<std::string>& truths);

  Evaluation result(double least_confidence = 0) const;

 private:
  std::vector<std::string> classes_;
  Tensor allowed_;
  ConfusionCounter counter_;
  std::vector<Mistake> mistakes_;
  int64_t seen_ = 0;
};

}  // namespace reverie
