// Elastic weight consolidation (Kirkpatrick et al., 2017). The tasks' Fisher informations add up,
// and the penalty pulls towards the weights after the last task.

#include "methods/fine_tuning.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Ewc final : public FineTuning {
 public:
  using FineTuning::FineTuning;

  void declare(OptionTable& table) override {
    FineTuning::declare(table);
    options_.declare(table);
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    FineTuning::grow(classes, initializer);
    if (classes.old > 0) {
      repeat_first_row(importance_.of("classifier.head.weight"), 1 + classes.total);
      repeat_first_row(importance_.of("classifier.head.bias"), 1 + classes.total);
    }
    importance_.cover(classifier_.slots());
  }

  void learn(const Task& task) override {
    if (task.is_first()) {
      FineTuning::learn(task);
    } else {
      train_consolidated(supervised(task), importance_, options_, task.random, task.engine);
    }
    add_fisher(task);
  }

  Slots slots() override { return classifier_.slots() + importance_.slots(); }

 private:
  void add_fisher(const Task& task) {
    const Tensor sample = task.sample("importance", options_.images);
    const double weight = 1 / static_cast<double>(sample.size(0));
    int64_t batches = 0;
    task.data.for_each_batch("importance", sample, [&](const Batch& batch) {
      std::vector<Probe> probes;
      const Tensor logits =
          task_logits(task, to_input(batch.images), {.engine = task.engine, .probes = &probes});
      const Tensor objective = fisher_objective(logits, task.random.fork("signs").fork(batches++));
      importance_.add_squared_gradients(classifier_.slots(), probes, objective, weight);
    });
  }

  ConsolidationOptions options_;
  Importance importance_;
};

}  // namespace

std::unique_ptr<Method> make_ewc(Budget budget) {
  return std::make_unique<Ewc>(budget);
}

}  // namespace reverie
