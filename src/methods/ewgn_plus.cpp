// Our EWGN. The switch is explicit: each task has its own context, the weights of an MLP, and the
// density of an image under each task decides which contexts answer. A task writes only its own
// context, so it cannot disturb another's.

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "encoders/input_options.hpp"
#include "methods/feature_reader.hpp"
#include "methods/registry.hpp"
#include "nets/classifier.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

struct Context {
  Tensor classes;  ///< The model's class for each output.
  Classifier network;
  GaussianMixture gate;
};

class EwgnPlus final : public Method {
 public:
  explicit EwgnPlus(Budget budget)
      : schedule_{.steps = by_budget(budget, 1000, 8000, 30000), .batch = 128, .rate = 2e-3} {}

  void declare(OptionTable& table) override {
    input_options_.declare(table);
    table.add("classifier.hidden", hidden_, {1, 8192}, "Hidden units of each context's MLP.")
        .fixed();
    schedule_.declare(table, "classifier");
    table.add("gate.features", gate_features_, {1, 4096}, "Random features that the gates see.")
        .fixed();
    table.add("gate.shrinkage", shrinkage_, {1e-5, 1e6}, "Ridge on each gate's covariance.");
  }

  ImageShape input_shape(ImageShape native) const override {
    return input_options_.any_shape(native);
  }

  void build(ImageShape input, Initializer& initializer) override {
    input_ = input;
    // Fixed before any image is seen, so that all tasks' densities can be compared, in any order.
    const double deviation = 1 / std::sqrt(static_cast<double>(input.values()));
    const Linear projection{{initializer.normal({gate_features_, input.values()}, deviation)}};
    features_ = sequence(Flatten{}, Rescale{0.5, 0.5}, projection, LeakyRelu{0});
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    classes_ = classes.total;
    const int64_t own = std::ssize(classes.present);
    contexts_.push_back(
        {index_tensor(classes.present),
         mlp(input_, hidden_, initializer),
         {at::zeros({gate_features_, gate_features_}), at::zeros({own, gate_features_})}});
    contexts_.back().network.grow(own, initializer);
  }

  void learn(const Task& task) override {
    Context& context = contexts_.back();
    const Tensor classes = context.classes.to(task.engine.device());
    Sampler sampler = Sampler::class_balanced(task.data.labels(), task.random.fork("order"));
    const auto loss = [&](const Step& step) {
      const Batch batch = task.data.batch(step.draw(sampler));
      const Tensor logits =
          context.network.logits(to_input(batch.images), {task.engine, Mode::training});
      return cross_entropies(logits, at::searchsorted(classes, batch.labels)).mean();
    };
    if (classes.size(0) > 1) {
      task.train({"classifier", schedule_, task.data.size(), context.network.slots(), loss});
    }

    context.gate = sum_moments(task, features_, /*with_covariance=*/true).density(shrinkage_);
  }

  /// log of the sum over tasks of p(image | task) p(class | image, task)
  Network network(const Engine& engine) const override {
    Concat all;
    std::vector<std::vector<int64_t>> columns(classes_);
    int64_t column = 0;
    for (const Context& context : contexts_) {
      all.branches.push_back(sequence(Residual{context.network.network() + sequence(LogSoftmax{}),
                                               sequence(Condition{}, context.gate)}));
      for (const Tensor& label : context.classes.unbind())
        columns[label.item<int64_t>()].push_back(column++);
    }
    std::vector<Tensor> rows;
    rows.reserve(columns.size());
    for (const auto& each : columns) rows.push_back(index_tensor(each));
    const Tensor inputs = at::pad_sequence(rows, /*batch_first=*/true, -1).to(engine.device());
    return sequence(Conditioned{features_, sequence(all)}, LogSum{inputs});
  }

  Slots slots() override {
    Slots all = reverie::slots(features_, "gates.features");
    for (std::size_t task = 0; task < contexts_.size(); ++task) {
      all = std::move(all) + contexts_[task].network.slots(fmt::format("contexts.{}", task)) +
            Slots{{fmt::format("gates.{}.whitening", task), &contexts_[task].gate.whitening},
                  {fmt::format("gates.{}.centres", task), &contexts_[task].gate.centres}};
    }
    return all;
  }

 private:
  InputOptions input_options_;
  int64_t hidden_ = 256;
  Schedule schedule_;
  int64_t gate_features_ = 512;
  double shrinkage_ = 0.01;

  ImageShape input_;
  int64_t classes_ = 0;
  Network features_;
  std::vector<Context> contexts_;
};

}  // namespace

std::unique_ptr<Method> make_ewgn_plus(Budget budget) {
  return std::make_unique<EwgnPlus>(budget);
}

}  // namespace reverie
