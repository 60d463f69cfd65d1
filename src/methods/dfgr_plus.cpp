// Our DFGR. The head is solved from class statistics, replay holds the features steady, and the
// statistics follow what movement remains. docs/methods.md has the recipe.

#include "data/augment.hpp"
#include "methods/feature_pass.hpp"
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
  return {.training = {.first = {.steps = steps(1200), .rate = 3e-3},
                       .later = {.steps = steps(400), .rate = 5e-4},
                       .freeze_norms = true},
          .generator_width = 8,
          .generator = {.steps = steps(600), .batch = 96, .rate = 4e-3, .beta1 = 0.5},
          .pool = by_budget(budget, 2048, 4096, 8192),
          .truncation = 10};
}

struct PlusOptions {
  double focal_gamma = 2;
  bool balanced = true;
  int64_t shift = 2;
  bool turns = true;
  double hold_replay = 10;
  double hold_real = 1;
  bool transport = true;
  double ridge = 0.1;
  double shrinkage = 0.003;
  bool veiled = true;

  void declare(OptionTable& table) {
    table.add("classifier.gamma", focal_gamma, {0, 10}, "Focal loss exponent. 0 is cross-entropy.");
    table.add("classifier.balanced", balanced, "Draw as many images of each class.");
    table.add("augment.shift", shift, {0, 16}, "Pixels that training images may move. 0 is off.");
    table.add("augment.turns", turns, "Also learn each class's quarter turns, as extra classes.");
    table.add("hold.replay", hold_replay, {0, 1e6}, "Keeps replayed images' features. 0 is off.");
    table.add("hold.real", hold_real, {0, 1e6}, "Keeps real images' features. 0 is off.");
    table.add("transport.apply", transport, "Carry old statistics over to the changed features.");
    table.add("transport.ridge", ridge, {1e-6, 1e6}, "Pulls the old-to-new map to the identity.");
    declare_veil(table, veiled);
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
    classifier_ = pyramid(input, common_.training.width, initializer);
    generator_ = Generator::biggan(input, common_.generator_width, initializer);
    statistics_ =
        ClassStatistics::empty(classifier_.features(), ClassStatistics::Spread::shared_scatter);
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    ReplayMethod::grow(classes, initializer);
    statistics_.grow(classes.total);
  }

  void learn(const Task& task) override {
    if (task.is_first()) {
      train_features(task, common_.training.first, Mode::training, {});
    } else if (common_.training.later.total_steps(task.data.size()) > 0) {
      adapt_features(task);
    }
    statistics_ = FeaturePass{classifier_.trunk, options_.veiled}.run(statistics_, task);
    classifier_.head =
        calibrated(discriminant(statistics_, {options_.shrinkage}), statistics_.means);
    teach_generator(task);
  }

  Slots slots() override { return ReplayMethod::slots() + statistics_.slots("statistics"); }

  std::optional<Memory> memory(const Engine& /*engine*/) const override {
    return Memory{classifier_.trunk, statistics_};
  }

 private:
  using Penalty = std::function<Tensor(const Step&, const Tensor& input, const Tensor& features)>;

  /// Trains the trunk through a throw-away head over this task's classes alone.
  void train_features(const Task& task, const Schedule& schedule, Mode mode,
                      const Penalty& penalty) {
    const at::Device device = task.engine.device();
    const int64_t turns = options_.turns ? kTurns : 1;
    const Tensor present = index_tensor(task.classes.present).to(device);
    const Linear head{{at::zeros({present.size(0) * turns, classifier_.features()}, device),
                       at::zeros({present.size(0) * turns}, device)}};
    Classifier trained{classifier_.trunk, head};
    const Random order = task.random.fork("order");
    Sampler sampler = options_.balanced ? Sampler::class_balanced(task.data.labels(), order)
                                        : Sampler::shuffled(task.data.size(), order);
    const auto loss = [&](const Step& step) {
      const Batch batch = task.data.batch(step.draw(sampler));
      const Tensor turned = upload(step.random.fork("turn").integers({step.batch}, turns), device);
      const Tensor moved = shift_randomly(batch.images, options_.shift, step.random.fork("shift"));
      const Tensor input = to_input(turn(moved, turned));
      const Tensor features = forward(classifier_.trunk, input, {task.engine, mode});
      const Tensor labels = (at::searchsorted(present, batch.labels) * turns) + turned;
      const Tensor focal = focal_loss(forward(head, features), labels, options_.focal_gamma);
      return penalty ? focal + penalty(step, input, features) : focal;
    };
    task.train({"classifier", schedule, task.data.size(),
                trained.slots("classifier", task.is_first() ? 1 : common_.training.head_rate),
                loss});
  }

  /// Trains on a later task while holding the features near the old ones, and then moves the old
  /// classes' statistics along.
  void adapt_features(const Task& task) {
    const Engine& engine = task.engine;
    const Network before = classifier_.teacher().trunk;
    Sampler sampler = Sampler::class_balanced(task.data.labels(), task.random.fork("transport"));
    Tensor images =
        task.data.batch(sampler.indices(0, std::min(task.data.size(), common_.pool))).images;
    int64_t replayed = 0;
    if (has_generator(task)) {
      const ReplayPool pool(generator_, task.classes.old, common_.pool, common_.truncation,
                            task.random.fork("pool"), engine);
      replayed = pool.all().images.size(0);
      images = at::cat({pool.all().images, images});
    }
    const Tensor old_features = features_of(before, images, engine);
    const Tensor scale =
        statistics_.covariance(options_.shrinkage).diagonal().mean().to(at::kFloat);
    const Mode mode = common_.training.later_mode();

    const auto hold = [&](const Step& step, const Tensor& input, const Tensor& features) {
      Tensor drift = options_.hold_real * at::mse_loss(features, forward(before, input, {engine}));
      if (replayed > 0) {
        const Tensor drawn = upload(
            step.random.fork("replay").integers({(step.batch + 1) / 2}, replayed), engine.device());
        const Tensor now =
            forward(classifier_.trunk, to_input(images.index_select(0, drawn)), {engine, mode});
        drift =
            drift + (options_.hold_replay * at::mse_loss(now, old_features.index_select(0, drawn)));
      }
      return drift / scale;
    };
    train_features(task, common_.training.later, mode, hold);
    if (!options_.transport) return;
    statistics_.transport(FeatureMap::fit(
        old_features, features_of(frozen(classifier_.trunk), images, engine), options_.ridge));
  }

  bool has_generator(const Task& task) const {
    return common_.generator.total_steps(task.data.size()) > 0;
  }

  void teach_generator(const Task& task) {
    if (!has_generator(task)) return;
    // A known class is drawn anew only if most of its images are in this task.
    const Tensor& here = task.data.class_counts();
    const Tensor drawn = (2 * here >= statistics_.counts.cpu()) & (here >= kLeastImagesToDraw);
    const Network trunk = frozen(classifier_.trunk);
    const ClassMatching matching(generator_, trunk, task.data, drawn, task.random.fork("targets"),
                                 task.engine);
    const auto loss = [&](const Step& step) {
      // A batch holds only a few classes, so its moments are soon replaced by the running ones.
      const bool warming_up = task.is_first() && step.index < step.total / 4;
      return matching.loss(step, warming_up ? Mode::training : Mode::frozen_norms);
    };
    train_generator(task, loss);
  }

  PlusOptions options_;
  ClassStatistics statistics_;
};

}  // namespace

std::unique_ptr<Method> make_dfgr_plus(Budget budget) {
  return std::make_unique<DfgrPlus>(budget);
}

}  // namespace reverie
