// Our DFGR. The head is solved from class statistics, replay holds the features steady, and the
// statistics follow what movement remains. docs/methods.md has the recipe.

#include "data/augment.hpp"
#include "data/sampler.hpp"
#include "methods/registry.hpp"
#include "methods/replay_method.hpp"
#include "train/class_matching.hpp"
#include "train/discriminant.hpp"
#include "train/losses.hpp"
#include "train/replay.hpp"

namespace reverie {
namespace {

constexpr int64_t kTurns = 4;
// Taught to match a smaller class, the generator would draw its very images.
constexpr int64_t kLeastImagesToDraw = 10;

ReplayOptions defaults(Budget budget) {
  const auto steps = [&](int64_t standard) {
    return by_budget(budget, standard / 4, standard, standard * 4);
  };
  return {.classifier_width = 32,
          .generator_width = 8,
          .first = {.steps = steps(1200), .rate = 3e-3},
          .later = {.steps = steps(400), .rate = 5e-4},
          .generator = {.steps = steps(600), .batch = 96, .rate = 4e-3, .beta1 = 0.5},
          .pool = by_budget(budget, 2048, 4096, 8192),
          .truncation = 10};
}

struct PlusOptions {
  int64_t shift = 2;
  bool turns = true;
  double hold_replay = 10;
  double hold_real = 1;
  double ridge = 0.1;
  double shrinkage = 0.003;

  void declare(OptionTable& table) {
    table.add("augment.shift", shift, {0, 16}, "Pixels that training images may move. 0 is off.");
    table.add("augment.turns", turns, "Also learn each class's quarter turns, as extra classes.");
    table.add("hold.replay", hold_replay, {0, 1e6}, "Keeps replayed images' features. 0 is off.");
    table.add("hold.real", hold_real, {0, 1e6}, "Keeps real images' features. 0 is off.");
    table.add("transport.ridge", ridge, {1e-6, 1e6}, "Pulls the old-to-new map to the identity.");
    table.add("head.shrinkage", shrinkage, {1e-5, 1e6}, "Ridge on the shared covariance.");
  }
};

class DfgrPlus final : public ReplayMethod {
 public:
  explicit DfgrPlus(Budget budget) : ReplayMethod(defaults(budget)) {}

  void declare(OptionTable& table) override {
    common_.declare(table);
    options_.declare(table);
  }

  void build(ImageShape input, Initializer& initializer) override {
    classifier_ = pyramid(input, common_.classifier_width, initializer);
    generator_ = Generator::biggan(input, common_.generator_width, initializer);
    statistics_ =
        ClassStatistics::empty(classifier_.features(), ClassStatistics::Spread::shared_scatter);
  }

  void learn(const Task& task) override {
    if (task.is_first()) {
      train_features(task, common_.first, Mode::training, {});
    } else if (common_.later.total_steps(task.data.size()) > 0) {
      adapt_features(task);
    }
    measure_task(task);
    classifier_.head =
        calibrated(discriminant(statistics_, {options_.shrinkage}), statistics_.means);
    teach_generator(task);
  }

 private:
  using Penalty = std::function<Tensor(const Step&, const Tensor& input, const Tensor& features)>;

  /// Trains the trunk through a throw-away head over this task's classes alone.
  void train_features(const Task& task, const Schedule& schedule, Mode mode,
                      const Penalty& penalty) {
    const at::Device device = task.engine.device();
    const int64_t turns = options_.turns ? kTurns : 1;
    const Tensor present = index_tensor(task.classes.present).to(device);
    Linear head{{at::zeros({present.size(0) * turns, classifier_.features()}, device),
                 at::zeros({present.size(0) * turns}, device)}};
    Sampler sampler = Sampler::class_balanced(task.data.labels(), task.random.fork("order"));
    const auto loss = [&](const Step& step) {
      const Batch batch = task.data.batch(sampler.indices(step.index, schedule.batch));
      const Tensor turned = step.random.fork("turn").integers({schedule.batch}, turns).to(device);
      const Tensor moved = shift_randomly(batch.images, options_.shift, step.random.fork("shift"));
      const Tensor input = to_input(turn(moved, turned));
      const Tensor features = forward(classifier_.trunk, input, {task.engine, mode});
      const Tensor labels = (at::searchsorted(present, batch.labels) * turns) + turned;
      const Tensor focal = focal_loss(forward(head, features), labels, common_.focal_gamma);
      return penalty ? focal + penalty(step, input, features) : focal;
    };
    task.train({"classifier", schedule, task.data.size(),
                reverie::slots(classifier_.trunk, "trunk") + reverie::slots(head, "head"), loss});
  }

  /// Trains on a later task while holding the features near the old ones, and then moves the old
  /// classes' statistics along.
  void adapt_features(const Task& task) {
    const Engine& engine = task.engine;
    const Network before = clone(classifier_.trunk);
    const Tensor replay = ReplayPool(generator_, task.classes.old, common_.pool, common_.truncation,
                                     task.random.fork("pool"), engine)
                              .all()
                              .images;
    const Tensor replay_before = features_of(before, replay, engine);
    const Tensor scale =
        statistics_.covariance(options_.shrinkage).diagonal().mean().to(at::kFloat);

    const auto hold = [&](const Step& step, const Tensor& input, const Tensor& features) {
      const Tensor drawn = step.random.fork("replay")
                               .integers({(input.size(0) + 1) / 2}, replay.size(0))
                               .to(engine.device());
      const Tensor replayed = forward(classifier_.trunk, to_input(replay.index_select(0, drawn)),
                                      {engine, Mode::frozen_norms});
      return ((options_.hold_replay *
               at::mse_loss(replayed, replay_before.index_select(0, drawn))) +
              (options_.hold_real * at::mse_loss(features, forward(before, input, {engine})))) /
             scale;
    };
    train_features(task, common_.later, Mode::frozen_norms, hold);

    Sampler sampler = Sampler::class_balanced(task.data.labels(), task.random.fork("transport"));
    const Tensor real =
        task.data.batch(sampler.indices(0, std::min(task.data.size(), common_.pool))).images;
    statistics_.transport(FeatureMap::fit(
        at::cat({replay_before, features_of(before, real, engine)}),
        features_of(classifier_.trunk, at::cat({replay, real}), engine), options_.ridge));
  }

  void teach_generator(const Task& task) {
    if (common_.generator.total_steps(task.data.size()) == 0) return;
    // A known class is drawn anew only if most of its images are in this task.
    const Tensor& here = task.data.class_counts();
    const Tensor drawn = (2 * here >= statistics_.counts.cpu()) & (here >= kLeastImagesToDraw);
    ClassMatching matching(generator_, classifier_.trunk, task.data, drawn,
                           task.random.fork("targets"), task.engine);
    const auto loss = [&](const Step& step) {
      // A batch holds only a few classes, so its moments are soon replaced by the running ones.
      const bool warming_up = task.is_first() && step.index < step.total / 4;
      return matching.loss(step, common_.generator.batch,
                           warming_up ? Mode::training : Mode::frozen_norms);
    };
    task.train({"generator", common_.generator, task.data.size(), generator_.slots(), loss});
  }

  PlusOptions options_;
};

}  // namespace

std::unique_ptr<Method> make_dfgr_plus(Budget budget) {
  return std::make_unique<DfgrPlus>(budget);
}

}  // namespace reverie
