// Our learner from scratch. One closed-form head judges all classes, on patch filters and a trunk
// from the first task, and each task adds an expert. docs/methods.md has the recipe.

#include "core/fail.hpp"
#include "encoders/input_options.hpp"
#include "encoders/patch_features.hpp"
#include "methods/closed_form.hpp"
#include "methods/experts.hpp"
#include "methods/feature_pass.hpp"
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

/// Colour needs more filters. Grey images tend to be centred, so finer grids tell more, and their
/// faint textures count.
PatchFeatures::Design patch_design(ImageShape input, int64_t width) {
  if (input.channels == 1)
    return {3 * width, {4, 0.4}, 16 * width, {4, 0.4}, 0.005, /*evens_contrast=*/true};
  return {6 * width, {3, 0.45}, 52 * width, {2, 0.45}, 0.005};
}

class DfgrPlus final : public ClosedForm {
 public:
  explicit DfgrPlus(Budget budget)
      : ClosedForm(/*held_out=*/0.1),
        trunk_schedule_(network_schedule(budget)),
        turn_options_{.class_draws = scaled(budget, 20000)},
        generator_schedule_{.steps = scaled(budget, 600), .batch = 96, .rate = 4e-3, .beta1 = 0.5},
        experts_(network_schedule(budget)) {}

  void declare(OptionTable& table) override {
    input_.declare(table);
    table.add("filters.width", filter_width_, {1, 32}, "Each makes 500 to 600 patch features.")
        .fixed();
    table.add("classifier.width", trunk_width_, {1, 128}, "Channels of the trunk's first layers.")
        .fixed();
    trunk_schedule_.declare(table, "classifier");
    table.add("features.mirror", mirrored_, "Average the deeper features with the mirror image's.")
        .fixed();
    experts_.declare(table);
    turn_options_.declare(table);
    ClosedForm::declare(table);
    table.add("head.directions", directions_, {0, 64}, "Kept of each class's own spread.").fixed();
    table.add("generator.width", generator_width_, {1, 128}, "Channels of the last block.").fixed();
    generator_schedule_.declare(table, "generator");
  }

  ImageShape input_shape(ImageShape native) const override { return input_.square_shape(native); }

  void build(ImageShape input, Initializer& initializer) override {
    patches_ = PatchFeatures::blank(input, patch_design(input, filter_width_));
    trunk_ = PlainNet::make(input, trunk_width_, initializer);
    generator_ = Generator::biggan(input, generator_width_, initializer);
    experts_.build(input);
    start(patches_.size() + PlainNet::pyramid_size(trunk_width_), directions_);
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    ClosedForm::grow(classes, initializer);
    experts_.grow(classes.total);
    generator_.grow(classes.total, initializer);
  }

  void learn(const Task& task) override {
    if (!patches_.is_fitted()) {
      patches_.fit(task.data, task.random, task.engine);
      // Its features are what the held-out images are scored on, so it must not have seen them.
      const TurnTraining first = training(task, held_out_);
      first.train("classifier", trunk_.top(), trunk_.slots("trunk"),
                  PlainNet::top_size(trunk_width_), trunk_schedule_);
      trunk_saw_mirrors_.fill_(first.mirrors());
    }
    if (experts_.are_trained()) experts_.learn(task, training(task, /*held_out=*/0));
    if (has_generator()) teach_generator(task);
    add_images(task);
  }

  Network network(const Engine& engine) const override {
    return experts_.beside(features(engine), head_.layer(), statistics_.counts);
  }

  Tensor dream(int64_t per_class, Random random, const Engine& engine) const override {
    if (!has_generator()) return {};
    const Tensor labels = at::arange(generator_.embeddings.size(0)).repeat_interleave(per_class);
    return generator_.sample(labels, kNoiseLimit, random, engine).unflatten(0, {-1, per_class});
  }

  Slots slots() override {
    return patches_.slots() + trunk_.slots("trunk") +
           Slots{{"trunk.saw_mirrors", &trunk_saw_mirrors_}} + ClosedForm::slots() +
           experts_.slots() + generator_.slots();
  }

  void append(const ClosedForm& other) override {
    ClosedForm::append(other);
    const auto& theirs = dynamic_cast<const DfgrPlus&>(other);
    if (has_generator() || theirs.has_generator()) {
      fail("generators cannot be merged: learn with --set generator.steps=0");
    }
    experts_.append(theirs.experts_);
    append_rows(generator_.embeddings, theirs.generator_.embeddings);
  }

  void regroup(const ClassGroups& groups) override {
    ClosedForm::regroup(groups);
    experts_.regroup(groups);
    std::vector<int64_t> firsts;
    for (const std::vector<int64_t>& group : groups) firsts.push_back(group[0]);
    generator_.embeddings = generator_.embeddings.index({index_tensor(firsts)});
  }

 private:
  /// The first layer's are never mirrored, so that a class and its mirror image stay apart.
  Network features(const Engine& /*engine*/) const override {
    const auto both_ways = [&](const Network& body) {
      return mirrored_ ? sequence(Views{Views::Kind::mirror, body}) : body;
    };
    const Network trunk =
        trunk_saw_mirrors_.item<bool>() ? both_ways(trunk_.pyramid()) : trunk_.pyramid();
    return sequence(Concat{{patches_.shallow(), both_ways(patches_.deep()), trunk}});
  }

  bool is_from_scratch() const override { return true; }

  bool has_features_of(const ClosedForm& other) const override {
    const auto* theirs = dynamic_cast<const DfgrPlus*>(&other);
    return theirs != nullptr && mirrored_ == theirs->mirrored_ &&
           directions_ == theirs->directions_ && patches_.same_as(theirs->patches_) &&
           trunk_.same_as(theirs->trunk_);
  }

  TurnTraining training(const Task& task, double held_out) const {
    return {task, members_not_held_out(task, held_out), packed(patches_.shallow()), turn_options_};
  }

  bool has_generator() const { return generator_schedule_.total_steps(1) > 0; }

  void teach_generator(const Task& task) {
    // A known class is drawn anew only if most of its images are in this task.
    const Tensor& here = task.data.class_counts();
    const Tensor drawn = (here >= statistics_.counts.cpu()) & (here >= kLeastImagesToDraw);
    const Network trunk = frozen(trunk_.pyramid());
    const ClassMatching matching(generator_, trunk, task.data, drawn, task.random.fork("targets"),
                                 task.engine);
    const auto loss = [&](const Step& step) {
      // A batch holds only a few classes, so its moments are soon replaced by the running ones.
      const bool warming_up = task.is_first() && step.index < step.total / 4;
      return matching.loss(step, warming_up ? Mode::training : Mode::frozen_norms);
    };
    task.train({"generator", generator_schedule_, task.data.size(), generator_.slots(), loss});
  }

  InputOptions input_;
  int64_t filter_width_ = 8;
  int64_t trunk_width_ = 64;
  Schedule trunk_schedule_;
  bool mirrored_ = true;
  TurnOptions turn_options_;
  int64_t directions_ = 12;
  int64_t generator_width_ = 8;
  Schedule generator_schedule_;

  PatchFeatures patches_;
  PlainNet trunk_;
  Tensor trunk_saw_mirrors_ = at::zeros({1}, at::kLong);
  Experts experts_;
  Generator generator_;
};

}  // namespace

std::unique_ptr<Method> make_dfgr_plus(Budget budget) {
  return std::make_unique<DfgrPlus>(budget);
}

}  // namespace reverie
