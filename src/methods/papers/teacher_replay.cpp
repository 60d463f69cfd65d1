#include "methods/papers/teacher_replay.hpp"

#include "train/losses.hpp"

namespace reverie {
namespace {

constexpr int64_t kDreamsPerShown = 8;
constexpr int64_t kMostDreams = 16384;
constexpr int kGrey = 128;

Generator unconditional(ImageShape shape, int64_t width, Initializer& initializer) {
  Generator generator = Generator::biggan(shape, width, initializer);
  generator.grow(1, initializer);
  return generator;
}

}  // namespace

void TeacherReplay::declare(OptionTable& table) {
  common_.declare(table);
  table.add("generator.restart", restarts_, "Each task trains a new generator, not the last one.");
}

void TeacherReplay::build(ImageShape input, Initializer& initializer) {
  input_ = input;
  classifier_ = resnet(input, common_.training.width, initializer);
  generator_ = unconditional(input, common_.generator_width, initializer);
}

void TeacherReplay::grow(const TaskClasses& classes, Initializer& initializer) {
  classifier_.grow(classes.total, initializer);
}

void TeacherReplay::learn(const Task& task) {
  if (task.is_first()) {
    train_first(task, [](const Tensor& logits, const Tensor& labels) {
      return cross_entropies(logits, labels).mean();
    });
  } else {
    retrain(task);
  }
  if (!task.is_first() && restarts_) {
    Initializer initializer(task.random.fork("new generator"));
    generator_ = unconditional(input_, common_.generator_width, initializer);
    move_to(generator_.slots(), task.engine.device());
  }
  const Network trunk = packed(classifier_.trunk);
  train_generator(task, [&](const Step& step) {
    const Tensor noise = step.random.normal({step.batch, generator_.noise_size()});
    Dreamed dreamed;
    dreamed.images =
        generator_.generate(at::zeros({step.batch}, at::kLong), noise, task.engine, Mode::training);
    dreamed.features =
        forward(trunk, dreamed.images, {.engine = task.engine, .norms = &dreamed.norms});
    dreamed.logits = forward(classifier_.head, dreamed.features);
    return generator_loss(dreamed);
  });
}

void TeacherReplay::retrain(const Task& task) {
  const Engine& engine = task.engine;
  const TrainingOptions& training = common_.training;
  Classifier teacher = classifier_.teacher();
  teacher.head = {{teacher.head.weight.slice(0, 0, task.classes.old),
                   teacher.head.bias.slice(0, 0, task.classes.old)}};
  const Tensor pool = sample(common_.pool, task.random.fork("pool"), engine);
  const Tensor pool_logits = features_of(teacher.network(), pool, engine);
  Sampler sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"));
  const auto loss = [&](const Step& step) {
    const Batch real = task.data.batch(step.draw(sampler));
    const Tensor drawn = upload(step.random.integers({step.batch}, common_.pool), engine.device());
    const Tensor old_logits = at::cat(
        {teacher.logits(to_input(real.images), {engine}), pool_logits.index_select(0, drawn)});
    return classifier_loss({task.classes, real.labels,
                            features_with_replay(real.images, pool.index_select(0, drawn), engine),
                            teacher.head, old_logits});
  };
  task.train({"classifier", training.later, task.data.size(),
              classifier_.slots("classifier", training.head_rate), loss});
}

Tensor TeacherReplay::sample(int64_t count, Random random, const Engine& engine) const {
  return generator_.sample(at::zeros({count}, at::kLong), common_.truncation, random, engine);
}

/// Sorted by what the classifier takes them for. Places that no image fills stay grey.
Tensor TeacherReplay::dream(int64_t per_class, Random random, const Engine& engine) const {
  const int64_t classes = classifier_.head.weight.size(0);
  const Tensor images =
      sample(std::min(kMostDreams, kDreamsPerShown * classes * per_class), random, engine);
  const Tensor labels = features_of(classifier_.network(), images, engine).argmax(1);
  const Tensor sheet = at::full({classes, per_class, input_.height, input_.width, input_.channels},
                                kGrey, images.options());
  for (int64_t label = 0; label < classes; ++label) {
    const Tensor own = labels.eq(label).nonzero().flatten().slice(0, 0, per_class);
    sheet[label].slice(0, 0, own.size(0)).copy_(images.index_select(0, own));
  }
  return sheet;
}

}  // namespace reverie
