// Data-Free Generative Replay for Class-Incremental Learning on Imbalanced Data, with its equation
// numbers. docs/methods.md lists what the paper leaves open, and our choices.

#include "methods/feature_reader.hpp"
#include "methods/papers/replay_method.hpp"
#include "methods/registry.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"
#include "train/replay.hpp"

namespace reverie {
namespace {

struct DfgrOptions {
  std::string loss = "focal";
  double focal_gamma = 2;
  bool adjust_replay = true;
  int64_t adjust_every = 0;
  GeneratorLosses<double> weights{1, 1, 1, 1, 1};

  void declare(OptionTable& table) {
    table.add("classifier.loss", loss, {"focal", "balanced-softmax", "cross-entropy"},
              "Loss on real images (section IV-B).");
    table.add("classifier.gamma", focal_gamma, {0, 10}, "Focal loss exponent. 0 is cross-entropy.");
    table.add("replay.adjust", adjust_replay, "Replay classes with a higher loss more (IV-B2).");
    table.add("replay.adjust_every", adjust_every, {0, 1e9},
              "Steps between adjustments. 0 is an epoch.");
    const Range weight{0, 1e6};
    table.add("loss.cross_entropy", weights.cross_entropy, weight,
              "Generator: delta, for equation 1. 0 is off.");
    table.add("loss.features", weights.features, weight,
              "Generator: alpha, for equation 3. 0 is off.");
    table.add("loss.batch_norm", weights.batch_norm, weight,
              "Generator: beta, for equation 2. 0 is off.");
    table.add("loss.diversity", weights.diversity, weight,
              "Generator: gamma, for equation 6. 0 is off.");
    table.add("loss.smoothing", weights.smoothing, weight,
              "Generator: epsilon, for equation 7. 0 is off.");
  }
};

class Dfgr final : public ReplayMethod {
 public:
  explicit Dfgr(const TrainingPlan& plan) : ReplayMethod(ReplayOptions::of_dfgr(plan)) {
    if (!plan.is_published()) options_.adjust_every = plan.budget == Budget::quick ? 25 : 50;
    common_.training = common_.training.tuned(plan.budget == Budget::quick ? 1e-4 : 5e-5, 10);
  }

  void declare(OptionTable& table) override {
    common_.declare(table);
    options_.declare(table);
  }

  void build(ImageShape input, Initializer& initializer) override {
    classifier_ = resnet(input, common_.training.width, initializer);
    generator_ = Generator::biggan(input, common_.generator_width, initializer);
    statistics_ = ClassMoments::zeros(0, classifier_.features());
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    ReplayMethod::grow(classes, initializer);
    statistics_.grow(classes.total);
  }

  void learn(const Task& task) override {
    if (task.is_first()) {  // Figure 2a.
      train_first(task, [&](const Tensor& logits, const Tensor& labels) {
        return real_loss(logits, labels, task);
      });
    } else {
      const ReplayPool pool(generator_, task.classes.old, common_.pool, common_.truncation,
                            task.random.fork("pool"), task.engine);
      retrain_classifier(task, pool);
      measure_replay(task, pool.all());
    }
    statistics_ =
        sum_moments(task, classifier_.trunk, /*with_covariance=*/false).added_to(statistics_);
    invert_classifier(task);
  }

  Slots slots() override { return ReplayMethod::slots() + statistics_.slots("statistics"); }

 private:
  Tensor real_loss(const Tensor& logits, const Tensor& labels, const Task& task) const {
    if (options_.loss == "cross-entropy") return cross_entropies(logits, labels).mean();
    if (options_.loss == "balanced-softmax") {
      return balanced_softmax_loss(logits, labels, task.data.class_counts());
    }
    return focal_loss(logits, labels, options_.focal_gamma);  // (9)
  }

  /// Figure 2b.
  void retrain_classifier(const Task& task, const ReplayPool& pool) {
    const TrainingOptions& training = common_.training;
    Sampler sampler = Sampler::shuffled(task.data.size(), task.random.fork("order"));
    ReplayAdjustment adjustment(task.classes.old, task.engine.device());
    const auto loss = [&](const Step& step) {
      const Batch real = task.data.batch(step.draw(sampler));
      const Tensor drawn = pool.draw(adjustment.probabilities(), step.batch, step.random);
      const Tensor labels = pool.all().labels.index_select(0, drawn);
      const Tensor features =
          features_with_replay(real.images, pool.all().images.index_select(0, drawn), task.engine);
      const auto logits = forward(sequence(classifier_.head), features, {task.engine}).chunk(2);
      const Tensor replay_losses = cross_entropies(logits[1], labels);
      adjustment.observe(replay_losses, labels);
      return mixed_loss(real_loss(logits[0], real.labels, task), replay_losses.mean(),
                        task.classes.old, task.classes.total);  // (10)
    };
    const int64_t period = options_.adjust_every > 0
                               ? options_.adjust_every
                               : training.later.steps_per_epoch(task.data.size());
    const auto adjust = [&](const Step& step) {
      if (options_.adjust_replay && (step.index + 1) % period == 0) adjustment.adjust();
    };
    task.train({.name = "classifier",
                .schedule = training.later,
                .epoch_images = task.data.size(),
                .state = classifier_.slots("classifier", training.head_rate) + adjustment.slots(),
                .loss = loss,
                .after_step = adjust,
                .watched = {adjustment.slots()[0]}});
  }

  /// The features have moved, and the old images are gone: replay gives the old classes'
  /// statistics.
  void measure_replay(const Task& task, const Batch& replay) {
    const Tensor counts = statistics_.counts.clone();
    statistics_.counts.zero_();
    const Tensor features = features_of(frozen(classifier_.trunk), replay.images, task.engine);
    MomentSums sums(replay.labels.bincount({}, task.classes.total), features.mean(0),
                    /*with_covariance=*/false);
    sums.add(features, replay.labels);
    statistics_ = sums.added_to(statistics_);
    statistics_.counts = counts;
  }

  /// Figure 3.
  void invert_classifier(const Task& task) {
    const Network trunk = packed(classifier_.trunk);
    train_generator(task, [&](const Step& step) {
      const int64_t batch = step.batch;
      const Tensor labels = upload(step.random.fork("labels").integers({batch}, task.classes.total),
                                   task.engine.device());
      const Tensor noise = step.random.fork("noise").normal({batch, generator_.noise_size()});
      const Tensor images = generator_.generate(labels, noise, task.engine, Mode::training);
      std::vector<NormObservation> norms;
      const Tensor features = forward(trunk, images, {.engine = task.engine, .norms = &norms});
      const auto [variance, mean] = at::var_mean(features, 0, /*unbiased=*/false);
      const Moments wanted =
          merge_moments({statistics_.means, statistics_.variances}, labels);  // (4, 5)

      const Tensor logits = forward(classifier_.head, features);
      const GeneratorLosses<Tensor> terms{
          .cross_entropy = cross_entropies(logits, labels).mean(),         // (1)
          .features = moment_distance({mean, variance}, wanted),           // (3)
          .batch_norm = batch_norm_loss(norms),                            // (2)
          .diversity = diversity_loss(images, step.random.fork("pairs")),  // (6)
          .smoothing = smoothing_loss(images)};                            // (7)
      return total_loss(terms, options_.weights);                          // (8, 11)
    });
  }

  ClassMoments statistics_;
  DfgrOptions options_;
};

}  // namespace

std::unique_ptr<Method> make_dfgr(const TrainingPlan& plan) {
  return std::make_unique<Dfgr>(plan);
}

}  // namespace reverie
