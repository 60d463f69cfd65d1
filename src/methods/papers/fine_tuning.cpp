#include "methods/papers/fine_tuning.hpp"

#include "methods/registry.hpp"

namespace reverie {

void FineTuning::declare(OptionTable& table) {
  training_.declare(table);
  table.add("backbone", backbone_, {"resnet", "mlp", "cnn"}, "DFGR's ResNet, or EWGN's MLP or CNN.")
      .fixed();
  table.add("classifier.hidden", hidden_, {1, 8192}, "Units in each hidden layer of the MLP.")
      .fixed();
  table.add("classifier.layers", layers_, {1, 16}, "Hidden layers of the MLP.").fixed();
  table.add("classifier.softmax", softmax_, {"all", "task"},
            "Train against all classes, or only the task's.");
}

ImageShape FineTuning::input_shape(ImageShape native) const {
  if (backbone_ == "resnet") return training_.input.square_shape(native);
  return training_.input.any_shape(native, /*least_side=*/backbone_ == "cnn" ? 4 : 1);
}

void FineTuning::build(ImageShape input, Initializer& initializer) {
  if (backbone_ == "resnet") classifier_ = resnet(input, training_.width, initializer);
  if (backbone_ == "mlp") classifier_ = mlp(input, hidden_, initializer, layers_);
  if (backbone_ == "cnn") classifier_ = cnn(input, initializer);
}

void FineTuning::grow(const TaskClasses& classes, Initializer& initializer) {
  if (classes.old == 0 || softmax_ == "task")
    return classifier_.grow(1 + classes.total, initializer);
  repeat_first_row(classifier_.head.weight, 1 + classes.total);
  repeat_first_row(classifier_.head.bias, 1 + classes.total);
}

void FineTuning::learn(const Task& task) {
  task.train(supervised(task).phase());
}

Network FineTuning::network(const Engine& /*engine*/) const {
  const Linear& head = classifier_.head;
  return classifier_.trunk + sequence(Linear{{head.weight.slice(0, 1), head.bias.slice(0, 1)}});
}

Slots FineTuning::slots() {
  return classifier_.slots();
}

Tensor FineTuning::within_task(const Task& task, const Tensor& logits) const {
  if (softmax_ == "all") return logits;
  return logits.masked_fill(
      upload(at::constant_pad_nd(task.data.class_counts(), {1, 0}).eq(0), logits.device()), -1e4);
}

Supervised FineTuning::supervised(
    const Task& task, std::function<StepResult(const Tensor&, const Tensor&, const Pass&)> step) {
  const bool first = task.is_first();
  auto draw = [&task, step = std::move(step),
               mode = first ? Mode::training : training_.later_mode(),
               sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"))](
                  const Step& each) mutable {
    const Batch batch = task.data.batch(each.draw(sampler));
    return step(to_input(batch.images), batch.labels + 1, {task.engine, mode, each.random});
  };
  return {"classifier", first ? training_.first : training_.later, task.data.size(),
          classifier_.slots("classifier", first ? 1 : training_.head_rate), std::move(draw)};
}

Supervised FineTuning::supervised(const Task& task) {
  return supervised(task, [this, &task](const Tensor& input, const Tensor& rows, const Pass& pass) {
    return StepResult::of(within_task(task, classifier_.logits(input, pass)), rows);
  });
}

void Elastic::declare(OptionTable& table) {
  FineTuning::declare(table);
  options_.declare(table);
}

void Elastic::grow(const TaskClasses& classes, Initializer& initializer) {
  FineTuning::grow(classes, initializer);
  if (classes.old > 0) {
    repeat_first_row(importance_.of("classifier.head.weight"), 1 + classes.total);
    repeat_first_row(importance_.of("classifier.head.bias"), 1 + classes.total);
  }
  importance_.cover(classifier_.slots());
}

Slots Elastic::slots() {
  return classifier_.slots() + importance_.slots();
}

void Elastic::train(const Task& task, const Supervised& work) {
  if (task.is_first()) return task.train(work.phase());
  train_consolidated(work, importance_, options_, task.random, task.engine);
}

void Elastic::add_importance(const Task& task, GradientSize size,
                             const std::function<Tensor(const Tensor&, Random)>& objective) {
  const Tensor sample = task.sample("importance", options_.images);
  const double weight = 1 / static_cast<double>(sample.size(0));
  int64_t batches = 0;
  task.data.for_each_batch("importance", sample, [&](const Batch& batch) {
    std::vector<Probe> probes;
    const Tensor logits =
        classifier_.logits(to_input(batch.images), {.engine = task.engine, .probes = &probes});
    importance_.add_gradients(classifier_.slots(), probes,
                              objective(logits, task.random.fork("signs").fork(batches++)), weight,
                              size);
  });
}

std::unique_ptr<Method> make_naive(const TrainingPlan& plan) {
  return std::make_unique<FineTuning>(plan);
}

}  // namespace reverie
