#include "methods/papers/lwf.hpp"

#include "methods/registry.hpp"
#include "train/losses.hpp"

namespace reverie {

Lwf::Lwf(const TrainingPlan& plan) : FineTuning(plan) {
  if (plan.is_published()) return;  // As the DFGR paper ran it.
  softmax_ = "task";                // Li and Hoiem give each task a softmax of its own.
  weight_ = 4;
}

void Lwf::declare(OptionTable& table) {
  FineTuning::declare(table);
  table.add("distill.weight", weight_, {0, 1e6}, "Holds the old classes' outputs. 0 is off.");
  table.add("distill.temperature", temperature_, {1e-3, 1e6}, "Softens those outputs.");
}

void Lwf::learn(const Task& task) {
  if (task.is_first()) return FineTuning::learn(task);
  const Classifier teacher = classifier_.teacher();
  const auto step = [&](const Tensor& input, const Tensor& rows, const Pass& pass) {
    return distilled(task, classifier_.logits(input, pass), teacher.logits(input, {task.engine}),
                     rows);
  };
  task.train(supervised(task, step).phase());
}

StepResult Lwf::distilled(const Task& task, const Tensor& logits, const Tensor& old_logits,
                          const Tensor& rows) const {
  StepResult result = StepResult::of(within_task(task, logits), rows);
  const int64_t old = task.classes.old;
  result.loss =
      result.loss + (weight_ * distillation_loss(logits.narrow(1, 1, old),
                                                 old_logits.narrow(1, 1, old), temperature_));
  return result;
}

std::unique_ptr<Method> make_lwf(const TrainingPlan& plan) {
  return std::make_unique<Lwf>(plan);
}

}  // namespace reverie
