#include "support/support.hpp"
#include "train/discriminant.hpp"
#include "train/symmetric.hpp"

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

TEST_F(Analytic, IsLessSureOfClassesWhoseSpreadTheVeilHides) {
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
       {std::pair("analytic", "features differ"), {"naive", "only analytic"}}) {
    Learner other(tiny(method));
    other.learn(c_);
    EXPECT_TRUE(fails_with(cause, [&] { learner.merge(other); }));
  }
  EXPECT_TRUE(fails_with("count twice", [&] { learner.merge(after({b_, a_})); }));
  EXPECT_TRUE(saved(learner) == before);
}

TEST_F(Analytic, AKnownClassTakesMoreImages) {
  const Dataset more = patterns({{"c", 40}}, 1);
  const Learner later = after({a_, b_, c_, more});
  Learner merged = after({a_, b_, c_});
  merged.merge(after({more}));
  const Tensor means = stored(after({a_, b_, Dataset::join({c_, more})})).at("statistics.means");
  EXPECT_TRUE(close(stored(later).at("statistics.means"), means));
  EXPECT_TRUE(close(stored(merged).at("statistics.means"), means));
  EXPECT_EQ(merged.info().classes[2], (ClassCount{"c", 70}));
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
  EXPECT_EQ(warnings, "");
  const LearnedClass twin =
      learner.learn(dataset_of(pictures("a", 200, 1), std::vector<std::string>(200, "twin")))
          .classes[0];
  EXPECT_EQ(twin.collides_with, "a");
  EXPECT_LT(twin.correct, 30);
  EXPECT_TRUE(contains(warnings, "'twin' collides with 'a'"));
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

TEST(Discriminant, CorrectsForTheNoiseInASmallClasssMean) {
  // With unit covariance in 50 dimensions, a mean of 5 images is off by 50 / 5 in squared distance.
  ClassStatistics statistics{index_tensor({5, 500}), at::eye(2, 50), at::ones({2, 50}),
                             at::zeros({2}), pack_lower(2 * at::eye(50))};
  const Tensor gained =
      discriminant(statistics, {0, 1}).linear.bias - discriminant(statistics, {0, 0}).linear.bias;
  EXPECT_TRUE(close(gained, at::tensor({5.0, 0.05})));
}

TEST(Discriminant, AVeiledMeanDoesNotTakeOtherClassesImages) {
  constexpr int64_t kFeatures = 600;
  const Tensor means = 0.3 * Random(0).normal({6, kFeatures});
  const Tensor deviations = at::logspace(0.5, -1, kFeatures);
  const Tensor noise = at::tensor({0.F, 0.F, 0.F, 4.F, 4.F, 20.F});
  const Tensor drawn = Random(1).normal({6, kFeatures});
  const Tensor veils = drawn / drawn.square().mean(1, true).sqrt() * noise.sqrt().unsqueeze(1);
  const ClassStatistics statistics{at::full({6}, 1000, at::kLong), (means * deviations) + veils,
                                   deviations.square().expand({6, -1}), noise,
                                   pack_lower(6 * deviations.square().diag())};
  const Tensor labels = at::arange(300) % 3;
  const Tensor images = (means.index({labels}) + Random(2).normal({300, kFeatures})) * deviations;
  const Tensor guesses = forward(discriminant(statistics, {1e-3, 0.5}).linear, images).argmax(1);
  EXPECT_GT((guesses == labels).sum().item<int64_t>(), 285);
}

TEST(Symmetric, OneTriangleGivesTheWholeProduct) {
  for (const int64_t count : {7, 300}) {
    const Tensor rows = Random(0).normal({count, 1100});
    const Tensor product = at::zeros({1100, 1100});
    add_lower_product(product, rows, rows);
    EXPECT_TRUE(close(unpack_symmetric(pack_lower(product), 1100), rows.t().mm(rows)));
  }
}

TEST(Symmetric, SolvesAcrossBlocks) {
  const Tensor rows = Random(0).normal({50, 1100});
  const Tensor matrix = rows.t().mm(rows) + (10 * at::eye(1100));
  const Tensor wanted = Random(1).normal({1100, 3});
  EXPECT_TRUE(close(solve_symmetric(matrix, matrix.mm(wanted)), wanted, 1e-3));
}

}  // namespace
}  // namespace reverie::test
