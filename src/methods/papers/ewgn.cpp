// EWGN: Elastic Weight Generation and Context Switching in Deep Learning. `wgn` is the generator
// alone (section 2.4), and `ewgn` consolidates it (section 4). docs/methods.md has our choices.

#include "data/sampler.hpp"
#include "encoders/input_options.hpp"
#include "methods/registry.hpp"
#include "train/consolidation.hpp"
#include "train/weight_fisher.hpp"

namespace reverie {
namespace {

// The pooled mean of a smaller task would be a blurred copy of its images.
constexpr int64_t kLeastImagesForGrid = 100;
// The paper gives none. This one was chosen on validation images.
constexpr double kFixedStrength = 0.003;
constexpr int64_t kBrightnessImages = 4096;

class Wgn : public Method {
 public:
  explicit Wgn(const TrainingPlan& plan)
      : plan_(plan), centres_(!plan.is_published()), schedule_{.batch = 32, .rate = 2e-3} {
    if (plan.is_published()) schedule_ = {.batch = 1, .decay = false};  // Section 2.3.
    // A step of 32 images takes about as long as two of one.
    schedule_.steps = by_budget<int64_t>(plan.budget, 800, 4000, 0) * (plan.is_published() ? 2 : 1);
    schedule_.epochs = plan.budget == Budget::paper ? 10 : 0;
  }

  void declare(OptionTable& table) override {
    plan_.declare(table);
    input_.declare(table);
    table
        .add("input.centre", centres_,
             "Subtract the first task's brightness, and each image's mean.")
        .fixed();
    table.add("classifier.hidden", hidden_, {1, 1024}, "Hidden units of the generated MLP.")
        .fixed();
    table.add("generator.hidden", code_, {1, 256}, "Hidden units of the weight generator.").fixed();
    table
        .add("generator.activation", activation_, {"gaussian", "sigmoid", "tanh"},
             "Turns the generator's outputs into weights.")
        .fixed();
    schedule_.declare(table, "generator");
  }

  Abilities abilities() const override { return {.grows_by_task = false}; }

  ImageShape input_shape(ImageShape native) const override { return input_.any_shape(native); }

  void build(ImageShape input, Initializer& initializer) override {
    const std::map<std::string, WeightActivation> kinds = {{"gaussian", WeightActivation::gaussian},
                                                           {"sigmoid", WeightActivation::sigmoid},
                                                           {"tanh", WeightActivation::tanh}};
    generator_ = WeightGenerator::make(input, code_, hidden_, kinds.at(activation_), initializer);
    generator_.centres = centres_;
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    generator_.grow(classes.total, initializer);
  }

  void learn(const Task& task) override {
    if (task.is_first() && centres_) measure_brightness(task);
    task.train(supervised(task).phase());
  }

  Network network(const Engine& /*engine*/) const override {
    WeightGenerator without_spare = generator_;
    without_spare.output = generator_.output.slice(0, 1);
    return without_spare.network();
  }

  Tensor generated_weights(const Tensor& images, const Engine& engine) const override {
    const Tensor code = generator_.code(images, {engine});
    const auto layer = [&](const Tensor& generator) {
      return activate_weights(code.mm(generator.transpose(0, 1).flatten(1)), generator_.activation);
    };
    return at::cat({layer(generator_.hidden), layer(generator_.output)}, 1);
  }

  Slots slots() override { return generator_.slots(); }

  void upgrade(int /*format_version*/, NamedTensors& /*tensors*/) override { centres_ = true; }

 protected:
  Supervised supervised(const Task& task) {
    auto step = [&task, network = generator_.network(),
                 sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"))](
                    const Step& each) mutable {
      const Batch batch = task.data.batch(each.draw(sampler));
      return StepResult::of(forward(network, to_input(batch.images), {task.engine}),
                            batch.labels + 1);
    };
    return {"generator", schedule_, task.data.size(), generator_.slots(), std::move(step)};
  }

  WeightGenerator generator_;

 private:
  void measure_brightness(const Task& task) {
    const Tensor images = task.data.batch(task.sample("brightness", kBrightnessImages)).images;
    const Tensor grid = pooled_brightness(images, generator_.brightness);
    generator_.brightness.copy_(images.size(0) >= kLeastImagesForGrid ? grid : grid.mean());
  }

  TrainingPlan plan_;
  bool centres_;
  InputOptions input_;
  int64_t hidden_ = 128;
  int64_t code_ = 32;
  std::string activation_ = "gaussian";
  Schedule schedule_;
};

class Ewgn final : public Wgn {
 public:
  explicit Ewgn(const TrainingPlan& plan) : Wgn(plan) {
    options_.images = by_budget(plan.budget, 512, 2048, 8192);
    if (plan.is_published()) options_.strength = kFixedStrength;
  }

  void declare(OptionTable& table) override {
    Wgn::declare(table);
    options_.declare(table);
    options_.declare_sample(table);
    table.add("consolidation.clip", clip_, {1e-7, 0.4},
              "Epsilon that weights are clipped by in the Fisher.");
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    Wgn::grow(classes, initializer);
    // New classes inherit the spare one's importance along with its weights.
    if (classes.old > 0) repeat_first_row(importance_.of("generator.output"), 1 + classes.total);
    importance_.cover(generator_.slots());
  }

  void learn(const Task& task) override {
    if (task.is_first()) {
      Wgn::learn(task);
    } else {
      train_consolidated(supervised(task), importance_, options_, task.random, task.engine);
    }
    const Tensor sample = task.sample("importance", options_.images);
    task.data.for_each_batch("importance", sample, [&](const Batch& batch) {
      add_weight_fisher(importance_, generator_, batch.images, clip_,
                        1 / static_cast<double>(sample.size(0)), task.engine);
    });
  }

  Slots slots() override { return generator_.slots() + importance_.slots(); }

 private:
  ConsolidationOptions options_;
  double clip_ = 1e-3;
  Importance importance_;
};

}  // namespace

std::unique_ptr<Method> make_wgn(const TrainingPlan& plan) {
  return std::make_unique<Wgn>(plan);
}

std::unique_ptr<Method> make_ewgn(const TrainingPlan& plan) {
  return std::make_unique<Ewgn>(plan);
}

}  // namespace reverie
