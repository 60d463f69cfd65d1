// Elastic weight consolidation (Kirkpatrick et al., 2017): importance is the Fisher information.

#include "methods/papers/fine_tuning.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Ewc final : public Elastic {
 public:
  /// The DFGR repository's lambda is 1,000, in a penalty that lacks our factor of a half.
  explicit Ewc(const TrainingPlan& plan) : Elastic(plan, /*published_strength=*/2000) {}

  void declare(OptionTable& table) override {
    Elastic::declare(table);
    options_.declare_sample(table);
  }

  void learn(const Task& task) override {
    train(task, supervised(task));
    add_importance(task, GradientSize::square, [&](const Tensor& logits, Random random) {
      return fisher_objective(within_task(task, logits), random);
    });
  }
};

}  // namespace

std::unique_ptr<Method> make_ewc(const TrainingPlan& plan) {
  return std::make_unique<Ewc>(plan);
}

}  // namespace reverie
