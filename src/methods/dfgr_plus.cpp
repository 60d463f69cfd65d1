// Our learner from scratch. One closed-form head judges all classes, on patch filters and a trunk
// from the first task, and each task adds an expert. docs/methods.md has the recipe.

#include "core/fail.hpp"
#include "encoders/from_scratch.hpp"
#include "methods/closed_form.hpp"
#include "methods/experts.hpp"
#include "methods/registry.hpp"
#include "train/class_matching.hpp"

namespace reverie {
namespace {

// Taught to match a smaller class, the generator would draw its very images.
constexpr int64_t kLeastImagesToDraw = 10;
constexpr double kNoiseLimit = 10;

int64_t scaled(Budget budget, int64_t standard) {
  return by_budget(budget, standard / 4, standard, standard * 4);
}

Schedule network_schedule(Budget budget) {
  return {.steps = scaled(budget, 1500), .batch = 128, .rate = 3e-3};
}

class DfgrPlus final : public ClosedForm {
 public:
  explicit DfgrPlus(Budget budget)
      : ClosedForm(/*held_out=*/0.1),
        encoder_(network_schedule(budget), {.class_draws = scaled(budget, 20000)}),
        generator_schedule_{.steps = scaled(budget, 600), .batch = 96, .rate = 4e-3, .beta1 = 0.5},
        experts_(network_schedule(budget)) {}

  void declare(OptionTable& table) override {
    encoder_.declare(table);
    experts_.declare(table);
    ClosedForm::declare(table);
    table.add("generator.width", generator_width_, {1, 128}, "Channels of the last block.").fixed();
    generator_schedule_.declare(table, "generator");
  }

  Abilities abilities() const override { return {.grows_by_task = false}; }

  void build(ImageShape input, Initializer& initializer) override {
    ClosedForm::build(input, initializer);
    generator_ = Generator::biggan(input, generator_width_, initializer);
    experts_.build(input);
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    experts_.grow(classes.total);
    generator_.grow(classes.total, initializer);
  }

  Network network(const Engine& engine) const override {
    const Quadratic own = head().layer();
    return experts_.features_and_votes(features(engine), own) + sequence(experts_.with_votes(own));
  }

  Tensor dream(int64_t per_class, Random random, const Engine& engine) const override {
    if (!has_generator()) return {};
    const Tensor labels = at::arange(generator_.embeddings.size(0)).repeat_interleave(per_class);
    return generator_.sample(labels, kNoiseLimit, random, engine).unflatten(0, {-1, per_class});
  }

  Traces traces() const override {
    return {.encoder = true, .networks = has_generator() || experts_.count() > 0};
  }

  Slots slots() override {
    return ClosedForm::slots() + experts_.slots() + only_for_learning(generator_.slots());
  }

  void upgrade(int format_version, NamedTensors& tensors) override {
    ClosedForm::upgrade(format_version, tensors);
    experts_.upgrade_format_1(tensors, tensors.at("statistics.counts"));
  }

  void append(const StatisticalMethod& other) override {
    ClosedForm::append(other);
    const auto& theirs = dynamic_cast<const DfgrPlus&>(other);
    if (has_generator() || theirs.has_generator()) {
      fail("generators cannot be merged: learn with --set generator.steps=0");
    }
    experts_.append(theirs.experts_);
    append_rows(generator_.embeddings, theirs.generator_.embeddings);
  }

  void regroup(const ClassGroups& groups, const Engine& engine) override {
    experts_.regroup(groups);
    std::vector<int64_t> firsts;
    for (const std::vector<int64_t>& group : groups) firsts.push_back(group[0]);
    generator_.embeddings = generator_.embeddings.index({index_tensor(firsts)});
    ClosedForm::regroup(groups, engine);
  }

 private:
  Encoder& encoder() const override { return encoder_; }

  void train_extras(const Task& task) override {
    if (experts_.are_trained()) experts_.learn(task, encoder_.training(task, /*held_out=*/0));
    if (has_generator()) teach_generator(task);
  }

  void on_new_counts(const Tensor& counts) override { experts_.calibrate(counts); }

  std::function<Tensor(const Head&)> scorer(const Task& task, const Tensor& positions,
                                            const Tensor& features) const override {
    const Network all =
        frozen(experts_.features_and_votes(this->features(task.engine), head().layer()));
    const Tensor votes =
        features_of(all, task.data.batch(positions).images, task.engine).slice(1, features.size(1));
    return [this, &task, input = at::cat({features, votes.cpu()}, 1)](const Head& head) {
      return forward(sequence(experts_.with_votes(head.layer())), input, {task.engine});
    };
  }

  bool has_generator() const { return generator_schedule_.total_steps(1) > 0; }

  void teach_generator(const Task& task) {
    // A known class is drawn anew only if most of its images are in this task.
    const Tensor& here = task.data.class_counts();
    const Tensor drawn =
        (here >= ledger().counts(task.classes.total)) & (here >= kLeastImagesToDraw);
    const Network trunk = frozen(encoder_.trunk());
    const ClassMatching matching(generator_, trunk, task.data, drawn, task.random.fork("targets"),
                                 task.engine);
    const auto loss = [&](const Step& step) {
      // A batch holds only a few classes, so its moments are soon replaced by the running ones.
      const bool warming_up = task.is_first() && step.index < step.total / 4;
      return matching.loss(step, warming_up ? Mode::training : Mode::frozen_norms);
    };
    task.train({"generator", generator_schedule_, task.data.size(), generator_.slots(), loss});
  }

  mutable TrunkEncoder encoder_;
  int64_t generator_width_ = 8;
  Schedule generator_schedule_;
  Experts experts_;
  Generator generator_;
};

}  // namespace

std::unique_ptr<Method> make_dfgr_plus(Budget budget) {
  return std::make_unique<DfgrPlus>(budget);
}

}  // namespace reverie
