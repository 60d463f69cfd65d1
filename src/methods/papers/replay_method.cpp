#include "methods/papers/replay_method.hpp"

namespace reverie {
namespace {

constexpr int64_t kGeneratorEpochImagesPerClass = 6000;

}  // namespace

ReplayOptions ReplayOptions::of_dfgr(const TrainingPlan& plan) {
  const Schedule tuned{
      .steps = plan.budget == Budget::quick ? 700 : 4000, .batch = 32, .rate = 0.01, .beta1 = 0.5};
  ReplayOptions options{.training = TrainingOptions::of_dfgr(plan),
                        .generator = planned(plan, tuned, 75, 32)};
  if (plan.is_published()) return options;
  options.training.later.batch /= 2;
  options.generator_width = 8;
  options.pool = 4096;
  options.truncation = 3;
  options.shares_pass = true;
  return options;
}

void ReplayOptions::declare(OptionTable& table) {
  training.declare(table);
  table.add("generator.width", generator_width, {1, 128}, "Channels of the last block.").fixed();
  generator.declare(table, "generator");
  table.add("replay.pool", pool, {1, 1e6}, "Images generated for replay, once a task.");
  table.add("replay.truncation", truncation, {0, 10}, "Limit on the noise of replayed images.");
  table.add("replay.shared_pass", shares_pass,
            "Batch norm sees real and replayed images together.");
}

ImageShape ReplayMethod::input_shape(ImageShape native) const {
  return common_.training.input.square_shape(native);
}

void ReplayMethod::grow(const TaskClasses& classes, Initializer& initializer) {
  classifier_.grow(classes.total, initializer);
  generator_.grow(classes.total, initializer);
}

Network ReplayMethod::network(const Engine& /*engine*/) const {
  return classifier_.network();
}

Tensor ReplayMethod::dream(int64_t per_class, Random random, const Engine& engine) const {
  const Tensor labels = at::arange(generator_.embeddings.size(0)).repeat_interleave(per_class);
  return generator_.sample(labels, common_.truncation, random, engine)
      .unflatten(0, {-1, per_class});
}

Slots ReplayMethod::slots() {
  return classifier_.slots() + only_for_learning(generator_.slots());
}

void ReplayMethod::train_first(const Task& task,
                               const std::function<Tensor(const Tensor&, const Tensor&)>& loss) {
  Sampler sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"));
  const auto step_loss = [&](const Step& step) {
    const Batch real = task.data.batch(step.draw(sampler));
    return loss(classifier_.logits(to_input(real.images), {task.engine, Mode::training}),
                real.labels);
  };
  task.train(
      {"classifier", common_.training.first, task.data.size(), classifier_.slots(), step_loss});
}

Tensor ReplayMethod::features_with_replay(const Tensor& real, const Tensor& replayed,
                                          const Engine& engine) const {
  const auto features = [&](const Tensor& images) {
    return forward(classifier_.trunk, to_input(images), {engine, common_.training.later_mode()});
  };
  if (common_.shares_pass) return features(at::cat({real, replayed}));
  const Tensor of_replayed = features(replayed);
  return at::cat({features(real), of_replayed});
}

void ReplayMethod::train_generator(const Task& task,
                                   const std::function<Tensor(const Step&)>& loss) {
  task.train({"generator", common_.generator, kGeneratorEpochImagesPerClass * task.classes.total,
              generator_.slots(), loss});
}

}  // namespace reverie
