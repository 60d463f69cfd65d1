#pragma once

#include "methods/papers/fine_tuning.hpp"

namespace reverie {

/// Learning without forgetting (Li and Hoiem, 2016): on the new images, the old classes' outputs
/// are held to those of the network as it was.
class Lwf : public FineTuning {
 public:
  explicit Lwf(const TrainingPlan& plan);

  void declare(OptionTable& table) override;
  void learn(const Task& task) override;

 protected:
  /// Cross-entropy and distillation, from both networks' [images, 1 + classes] logits.
  StepResult distilled(const Task& task, const Tensor& logits, const Tensor& old_logits,
                       const Tensor& rows) const;

 private:
  double weight_ = 1;
  double temperature_ = 2;
};

}  // namespace reverie
