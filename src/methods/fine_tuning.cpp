#include "methods/fine_tuning.hpp"

#include "data/sampler.hpp"
#include "methods/registry.hpp"

namespace reverie {

FineTuning::FineTuning(Budget budget)
    : width_(by_budget(budget, 8, 16, 32)),
      // `paper` is the DFGR paper's schedule.
      schedule_(by_budget<Schedule>(budget, {.steps = 300}, {.steps = 2000},
                                    {.epochs = 1000,
                                     .patience = 50,
                                     .batch = 128,
                                     .rate = 1e-4,
                                     .decay = false,
                                     .beta1 = 0.5})) {}

void FineTuning::declare(OptionTable& table) {
  input_.declare(table);
  table.add("backbone", backbone_, {"resnet", "mlp", "cnn"}, "DFGR's ResNet, or EWGN's MLP or CNN.")
      .fixed();
  table.add("classifier.width", width_, {1, 128}, "Channels of the ResNet's first block.").fixed();
  table.add("classifier.hidden", hidden_, {1, 8192}, "Hidden units of the MLP.").fixed();
  table.add("classifier.softmax", softmax_, {"all", "task"},
            "Train against all classes, or only the task's, for use with task labels.");
  schedule_.declare(table, "classifier");
}

ImageShape FineTuning::input_shape(ImageShape native) const {
  if (backbone_ == "resnet") return input_.square_shape(native);
  return input_.any_shape(native, /*least_side=*/backbone_ == "cnn" ? 4 : 1);
}

void FineTuning::build(ImageShape input, Initializer& initializer) {
  if (backbone_ == "resnet") classifier_ = resnet(input, width_, initializer);
  if (backbone_ == "mlp") classifier_ = mlp(input, hidden_, initializer);
  if (backbone_ == "cnn") classifier_ = cnn(input, initializer);
}

void FineTuning::grow(const TaskClasses& classes, Initializer& initializer) {
  if (classes.old == 0 || softmax_ == "task") {
    return classifier_.grow(1 + classes.total, initializer);
  }
  repeat_first_row(classifier_.head.weight, 1 + classes.total);
  repeat_first_row(classifier_.head.bias, 1 + classes.total);
}

void FineTuning::learn(const Task& task) {
  task.train(supervised(task).phase());
}

Tensor FineTuning::logits(const Tensor& images, const Engine& engine) const {
  return classifier_.logits(to_input(images), {engine}).slice(1, 1);
}

Slots FineTuning::slots() {
  return classifier_.slots();
}

Tensor FineTuning::task_logits(const Task& task, const Tensor& input, const Pass& pass) const {
  const Tensor all = classifier_.logits(input, pass);
  if (softmax_ == "all") return all;
  return all.masked_fill(
      at::constant_pad_nd(task.data.class_counts(), {1, 0}).eq(0).to(all.device()), -1e4);
}

Supervised FineTuning::supervised(const Task& task) {
  auto step = [this, &task,
               sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"))](
                  const Step& each) mutable {
    const Batch batch = task.data.batch(sampler.indices(each.index, schedule_.batch));
    const Pass pass{task.engine, Mode::training, each.random};
    return StepResult::of(task_logits(task, to_input(batch.images), pass), batch.labels + 1);
  };
  return {"classifier", schedule_, task.data.size(), classifier_.slots(), std::move(step)};
}

std::unique_ptr<Method> make_naive(Budget budget) {
  return std::make_unique<FineTuning>(budget);
}

}  // namespace reverie
