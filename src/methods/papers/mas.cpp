// Memory aware synapses (Aljundi et al., 2018): importance is how much a weight moves the squared
// length of the outputs, so it needs no labels.

#include "methods/papers/fine_tuning.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Mas final : public Elastic {
 public:
  explicit Mas(const TrainingPlan& plan) : Elastic(plan, /*published_strength=*/2) {
    training_ = training_.tuned(3e-4, 1);
  }

  void declare(OptionTable& table) override {
    Elastic::declare(table);
    options_.declare_sample(table);
  }

  void learn(const Task& task) override {
    train(task, supervised(task));
    add_importance(task, GradientSize::absolute, [](const Tensor& logits, Random /*random*/) {
      return logits.slice(1, 1).square().sum();
    });
  }
};

}  // namespace

std::unique_ptr<Method> make_mas(const TrainingPlan& plan) {
  return std::make_unique<Mas>(plan);
}

}  // namespace reverie
