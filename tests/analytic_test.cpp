#include "support/support.hpp"

namespace reverie::test {
namespace {

class Analytic : public testing::Test {
 protected:
  /// A learner with filters and no classes.
  static Learner blank() {
    static const Learner fitted = [] {
      Learner first(tiny("analytic"), {.precision = "fp32"});
      first.learn(patterns({{"seed", 20}}));
      return first.without_classes();
    }();
    return fitted;
  }

  static Learner after(const std::vector<Dataset>& tasks) {
    Learner learner = blank();
    for (const Dataset& task : tasks) learner.learn(task);
    return learner;
  }

  /// Each class's log probability for images between the classes, which show any change in the
  /// head.
  static Tensor answers(const Learner& learner) {
    const Tensor mixes = (pictures("a", 4) / 3) + (pictures("b", 4) / 3) + (pictures("c", 4) / 3);
    std::vector<double> all;
    for (Prediction& each : learner.predict(dataset_of(mixes.to(at::kByte), {}), 99)) {
      std::ranges::sort(each.top, {}, &Guess::label);
      for (const Guess& guess : each.top) all.push_back(guess.confidence);
    }
    return at::tensor(all).log();
  }

  const Dataset a_ = patterns({{"a", 60}});
  const Dataset b_ = patterns({{"b", 7}});
  const Dataset c_ = patterns({{"c", 30}});
};

TEST_F(Analytic, TheOrderOfTasksDoesNotMatter) {
  const Tensor at_once = answers(after({Dataset::join({a_, b_, c_})}));
  EXPECT_TRUE(close(answers(after({c_, a_, b_})), at_once, 1e-3));
  EXPECT_TRUE(at_once.isfinite().all().item<bool>());
}

TEST_F(Analytic, MergingEqualsLearningInOnePlace) {
  Learner merged = after({c_});
  merged.merge(after({b_, a_}));
  EXPECT_TRUE(close(answers(merged), answers(after({a_, b_, c_})), 1e-3));
  const Scratch scratch;
  merged.save(scratch / "model");
  EXPECT_EQ(Learner::load(scratch / "model").info().tasks.size(), 3);
}

TEST_F(Analytic, IsUnsureOfClassesThatCannotBeToldApart) {
  const auto noise = [](int64_t count, std::uint64_t seed) {
    const Tensor images = Random(seed).integers({2 * count, kSide, kSide, 1}, 256).to(at::kByte);
    std::vector<std::string> labels(count, "a");
    labels.resize(2 * count, "b");
    return dataset_of(images, labels);
  };
  EXPECT_LT(after({noise(14, 0)}).evaluate(noise(200, 1)).calibration_error, 0.2);
}

TEST_F(Analytic, MergeRefusesOtherFeaturesMethodsAndRepeats) {
  Learner learner = after({a_});
  const std::string before = saved(learner);
  for (const auto& [method, cause] :
       {std::pair("analytic", "features differ"), {"naive", "only models with class statistics"}}) {
    LearnerOptions options = tiny(method);
    options.seed = 1;  // A small task's filters depend on the seed alone.
    Learner other(options);
    other.learn(c_);
    EXPECT_TRUE(fails_with(cause, [&] { learner.merge(other); }));
  }
  EXPECT_TRUE(fails_with("count twice", [&] { learner.merge(after({b_, a_})); }));
  EXPECT_TRUE(saved(learner) == before);
}

TEST_F(Analytic, AKnownClassTakesMoreImages) {
  // Large enough that none of their images is blurred.
  const Dataset first = patterns({{"c", 64}});
  const Dataset more = patterns({{"c", 66}}, 1);
  const Learner later = after({a_, b_, first, more});
  Learner merged = after({a_, b_, first});
  merged.merge(after({more}));
  const Tensor means = stored(after({a_, b_, Dataset::join({first, more})})).at("statistics.means");
  EXPECT_TRUE(close(stored(later).at("statistics.means"), means));
  EXPECT_TRUE(close(stored(merged).at("statistics.means"), means));
  EXPECT_EQ(merged.info().classes[2], (ClassCount{"c", 130}));
}

TEST_F(Analytic, RenamesJoinsAndDropsClasses) {
  Learner learner = after({a_, b_, c_, patterns({{"d", 9}})});
  learner.rename_class("a", "z");
  EXPECT_TRUE(fails_with("already has", [&] { learner.rename_class("b", "c"); }));
  learner.drop_classes({"b"});
  learner.join_classes({"d", "z"}, "both");
  EXPECT_EQ(learner.info().classes, (std::vector<ClassCount>{{"both", 69}, {"c", 30}}));
  EXPECT_EQ(learner.predict(patterns({{"a", 1}}, 1))[0].top[0].label, "both");
  EXPECT_EQ(learner.predict(patterns({{"c", 1}}, 1))[0].top[0].label, "c");
  EXPECT_FALSE(contains(saved(learner), "\\\"b\\\""));
  EXPECT_TRUE(fails_with("at least one", [&] { learner.drop_classes({"both", "c"}); }));
  EXPECT_EQ(learner.learn(b_).classes.size(), 1);
}

TEST_F(Analytic, DoesNotCountImagesTwice) {
  Learner learner = after({a_});
  EXPECT_EQ(learner.learn(Dataset::join({b_, a_})).classes.size(), 1);
  EXPECT_EQ(learner.info().classes, (std::vector<ClassCount>{{"a", 60}, {"b", 7}}));
}

TEST_F(Analytic, EstimatesNewClassesAndNoticesCollisions) {
  std::string warnings;
  Learner learner(tiny("analytic"),
                  {.on_warning = [&](const std::string& text) { warnings += text; }});
  const TaskInfo first = learner.learn(patterns({{"a", 200}, {"b", 4}, {"c", 30}}));
  EXPECT_EQ(first.classes[1].held_out, 0);
  EXPECT_EQ(first.classes[2].held_out, 6);
  EXPECT_EQ(first.classes[2].correct, 6);
  EXPECT_FALSE(contains(warnings, "collides"));
  const LearnedClass twin =
      learner.learn(dataset_of(pictures("a", 200, 1), std::vector<std::string>(200, "twin")))
          .classes[0];
  EXPECT_EQ(twin.collides_with, "a");
  EXPECT_LT(twin.correct, 30);
  EXPECT_TRUE(contains(warnings, "'twin' collides with 'a'"));
}

TEST_F(Analytic, TheHeadsOptionsTakeEffectWithoutImages) {
  Learner tuned = after({a_, b_, c_});
  tuned.configure({.settings = {{"head.ridge", "30"}}});
  Learner from_the_start = blank();
  from_the_start.configure({.settings = {{"head.ridge", "30"}}});
  from_the_start.learn(Dataset::join({a_, b_, c_}));
  EXPECT_TRUE(close(answers(tuned), answers(from_the_start), 1e-3));
  EXPECT_FALSE(close(answers(tuned), answers(after({a_, b_, c_})), 1e-3));
}

TEST_F(Analytic, APredictorIsSmallerAnswersAlikeAndCannotLearn) {
  const Scratch scratch;
  const Learner whole = after({a_, b_, c_});
  whole.save(scratch / "whole.reverie");
  whole.export_predictor(scratch / "small.reverie");
  Learner small = Learner::load(scratch / "small.reverie", {.precision = "fp32"});
  EXPECT_TRUE(answers(small).equal(answers(whole)));
  EXPECT_EQ(small.predict(b_)[0].novelty, whole.predict(b_)[0].novelty);
  EXPECT_FALSE(stored(small).contains("statistics.means"));
  EXPECT_TRUE(fails_with("only predicts", [&] { small.learn(patterns({{"d", 3}})); }));
  EXPECT_TRUE(fails_with("can learn", [&] { small.export_predictor(scratch / "whole.reverie"); }));
}

TEST_F(Analytic, ThousandsOfClassesNeedNoMatrixOfClassesByClasses) {
  constexpr int64_t kClasses = 1200;
  const Tensor vectors = Random(0).normal({kClasses, 16});
  std::vector<std::string> names(kClasses);
  for (int64_t i = 0; i < kClasses; ++i) names[i] = std::to_string(i);
  const Dataset task = Dataset::view_vectors({vectors.const_data_ptr<float>(), [](const float*) {}},
                                             kClasses, 16, names);
  Learner learner;
  learner.learn(task);
  const Evaluation result = learner.evaluate(task);
  EXPECT_EQ(result.accuracy, 1);
  EXPECT_TRUE(result.confusion.empty());
  EXPECT_EQ(result.cells.size(), kClasses);
}

TEST_F(Analytic, KnowsAnImageUnlikeEveryClass) {
  const Learner learner = after({a_, b_, c_});
  const auto unknown = [&](const std::string& name) {
    return std::ranges::count(learner.predict(patterns({{name, 20}}, 1)), true,
                              &Prediction::unknown);
  };
  EXPECT_LE(unknown("a") + unknown("b"), 2);
  EXPECT_EQ(unknown("stranger"), 20);
}

}  // namespace
}  // namespace reverie::test
