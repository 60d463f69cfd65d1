#include "data/sampler.hpp"
#include "methods/input_options.hpp"
#include "methods/registry.hpp"
#include "nets/classifier.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

class Naive final : public Method {
 public:
  explicit Naive(Budget budget) : width_(by_budget(budget, 8, 16, 32)) {
    schedule_ = by_budget<Schedule>(
        budget, {.steps = 150}, {.steps = 1000},
        {.epochs = 1000, .patience = 50, .batch = 128, .rate = 1e-4, .decay = false, .beta1 = 0.5});
  }

  void declare(OptionTable& table) override {
    input_.declare(table);
    table.add("classifier.width", width_, {1, 128}, "Channels of the first block.").fixed();
    schedule_.declare(table, "classifier");
  }

  ImageShape input_shape(ImageShape native) const override { return input_.square_shape(native); }

  void build(ImageShape input, Initializer& initializer) override {
    classifier_ = resnet(input, width_, initializer);
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    classifier_.grow(classes.total, initializer);
  }

  void learn(const Task& task) override {
    Sampler sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"));
    task.train(
        {"classifier", schedule_, task.data.size(), classifier_.slots(), [&](const Step& step) {
           const Batch batch = task.data.batch(sampler.indices(step.index, schedule_.batch));
           const Pass pass{task.engine, Mode::training, step.random};
           return cross_entropies(classifier_.logits(to_input(batch.images), pass), batch.labels)
               .mean();
         }});
  }

  Tensor logits(const Tensor& images, const Engine& engine) const override {
    return classifier_.logits(to_input(images), {engine});
  }

  Slots slots() override { return classifier_.slots(); }

 private:
  InputOptions input_;
  int64_t width_;
  Schedule schedule_;
  Classifier classifier_;
};

}  // namespace

std::unique_ptr<Method> make_naive(Budget budget) {
  return std::make_unique<Naive>(budget);
}

}  // namespace reverie
