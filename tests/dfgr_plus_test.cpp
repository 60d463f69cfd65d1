#include "nets/network.hpp"
#include "support/support.hpp"
#include "train/muon.hpp"

namespace reverie::test {
namespace {

LearnerOptions small(Settings settings = {}, int64_t steps = 10) {
  settings.emplace("generator.steps", "0");
  settings.emplace("filters.width", "1");
  return tiny("dfgr-plus", steps, settings);
}

Learner after(const std::vector<Dataset>& tasks, const LearnerOptions& options = small()) {
  Learner learner(options, {.precision = "fp32"});
  for (const Dataset& task : tasks) learner.learn(task);
  return learner;
}

Tensor voters(const Learner& learner) {
  return stored(learner).at("experts.voters");
}

TEST(DfgrPlus, EachTaskAddsAnExpertForItsNewClassesAndLeavesTheRest) {
  Learner learner = after({patterns({{"a", 12}, {"b", 3}})});
  const NamedTensors before = stored(learner);
  learner.learn(patterns({{"a", 12}}, 1));
  learner.learn(patterns({{"a", 12}, {"c", 12}}, 2));
  const NamedTensors now = stored(learner);
  EXPECT_TRUE(voters(learner).equal(index_tensor({1, 0, 2})));
  EXPECT_TRUE(now.at("experts.networks").chunk(2)[0].equal(before.at("experts.networks")));
  EXPECT_TRUE(now.at("experts.votes.weight")[0].equal(before.at("experts.votes.weight")[0]));
  EXPECT_TRUE(now.at("trunk.sixth.0.weight").equal(before.at("trunk.sixth.0.weight")));
}

TEST(DfgrPlus, TheExpertsAloneTellTasksApart) {
  const Learner learner = after(
      {patterns({{"a", 40}, {"b", 40}}), patterns({{"c", 40}, {"d", 40}})},
      small({{"expert.weight", "1000"}, {"expert.width", "8"}, {"head.shrinkage", "1e6"}}, 150));
  EXPECT_GE(learner.evaluate(patterns({{"a", 9}, {"b", 9}, {"c", 9}, {"d", 9}}, 1)).accuracy, 0.95);
}

TEST(DfgrPlus, ExpertsStartAtHalfSizeOnlyOnImagesThatCanSpareIt) {
  const auto learned = [](const char* size, const char* coarse) {
    return after({patterns({{"a", 40}, {"b", 40}})},
                 small({{"size", size}, {"expert.coarse", coarse}}));
  };
  const auto changes = [&](const char* size) {
    return !stored(learned(size, "0.7"))
                .at("experts.networks")
                .equal(stored(learned(size, "0")).at("experts.networks"));
  };
  EXPECT_TRUE(changes("32"));
  EXPECT_FALSE(changes("16"));
}

TEST(DfgrPlus, AClassAndItsMirrorImageStayApart) {
  const auto side = [](const std::string& name, std::uint64_t seed) {
    const Tensor images = pictures("arrow", 30, seed);
    return dataset_of(name == "left" ? images : images.flip(2), std::vector(30, name));
  };
  const Learner learner = after({side("left", 0), side("right", 1)});
  EXPECT_EQ(learner.evaluate(Dataset::join({side("left", 2), side("right", 3)})).accuracy, 1);
}

TEST(DfgrPlus, OnlySymmetricClassesAreMirroredInTraining) {
  const auto changes = [](const Tensor& images) {
    const Dataset task = dataset_of(images, std::vector<std::string>(images.size(0), "a"));
    return !stored(after({task}))
                .at("experts.networks")
                .equal(stored(after({task}, small({{"augment.mirror", "false"}})))
                           .at("experts.networks"));
  };
  EXPECT_FALSE(changes(pictures("a", 40)));
  EXPECT_TRUE(changes(at::cat({pictures("a", 20), pictures("a", 20, 1).flip(2)})));
}

TEST(DfgrPlus, OnlyATrunkThatLearnedMirrorImagesIsShownThem) {
  const auto is_shown = [](const Tensor& images) {
    const Dataset task = dataset_of(images, std::vector<std::string>(images.size(0), "a"));
    return stored(after({task})).at("trunk.saw_mirrors").item<bool>();
  };
  EXPECT_FALSE(is_shown(pictures("a", 40)));
  EXPECT_TRUE(is_shown(at::cat({pictures("a", 20), pictures("a", 20, 1).flip(2)})));
}

TEST(DfgrPlus, AClassKeepsOnlyTheDirectionsThatTheVeilAllows) {
  const auto kept = [](const Settings& settings) {
    const Learner learner = after({patterns({{"a", 9}, {"b", 27}, {"c", 130}})}, small(settings));
    return stored(learner).at("statistics.directions.counts");
  };
  EXPECT_TRUE(kept({}).equal(index_tensor({1, 3, 16})));
  EXPECT_TRUE(kept({{"privacy.veil", "false"}}).equal(index_tensor({7, 24, 122})));
}

TEST(DfgrPlus, EachTrainingOptionChangesTheExpert) {
  const Dataset task = patterns({{"a", 12}});
  const Tensor usual = stored(after({task})).at("experts.networks");
  for (const auto& [name, value] : Settings{{"augment.shift", "0"},
                                            {"augment.turns", "false"},
                                            {"training.muon", "0"},
                                            {"training.class_draws", "48"}}) {
    EXPECT_FALSE(stored(after({task}, small({{name, value}}))).at("experts.networks").equal(usual))
        << name;
  }
}

TEST(DfgrPlus, MergesJoinsAndDropsClassesWithTheirExperts) {
  Learner learner = after({patterns({{"a", 20}}), patterns({{"b", 20}, {"c", 20}})});
  Learner other = learner.without_classes();
  other.learn(patterns({{"d", 20}, {"e", 20}}));
  learner.merge(other);
  EXPECT_TRUE(voters(learner).equal(index_tensor({1, 2, 2, 3, 3})));
  const Tensor networks = stored(learner).at("experts.networks");
  learner.drop_classes({"a"});
  learner.join_classes({"b", "d"}, "b");
  EXPECT_TRUE(voters(learner).equal(index_tensor({0, 1, 2})));
  EXPECT_TRUE(
      stored(learner).at("experts.networks").equal(networks.slice(0, networks.numel() / 3)));
  EXPECT_EQ(learner.evaluate(patterns({{"b", 5}, {"c", 5}, {"e", 5}}, 1)).accuracy, 1);
  EXPECT_TRUE(
      fails_with("features differ", [&] { learner.merge(after({patterns({{"f", 20}})})); }));
}

TEST(Auto, TakesDfgrPlusWithoutAGeneratorWhereItLearnsFromScratch) {
  const auto chosen = [](const Settings& more) {
    Settings settings = more;
    settings["filters.width"] = "1";
    return after({patterns({{"a", 3}})}, {.settings = settings}).info();
  };
  const ModelInfo usual = chosen({});
  EXPECT_EQ(usual.method, "dfgr-plus");
  EXPECT_EQ(usual.settings.at("generator.steps"), "0");
  EXPECT_EQ(usual.settings.at("filters.width"), "1");
  EXPECT_EQ(chosen({{"size", "20"}}).method, "analytic");
}

TEST(Auto, KeepsEveryOptionThatTheUserGave) {
  const Learner learner = after({patterns({{"a", 3}})}, {.settings = {{"filters.width", "24"}}});
  EXPECT_EQ(learner.info().settings.at("filters.width"), "24");
}

TEST(Auto, ALaterBudgetSwitchesNothingOn) {
  Learner learner = after({patterns({{"a", 3}})}, {.settings = {{"filters.width", "1"}}});
  learner.configure({.budget = "quick"});
  const Settings settings = learner.info().settings;
  EXPECT_EQ(settings.at("generator.steps"), "0");
  EXPECT_EQ(settings.at("expert.steps"), "0");
}

TEST(Auto, OneOddImageDoesNotChooseTheEncoder) {
  const Dataset odd = dataset_of(at::zeros({1, kSide + 1, kSide, 1}, at::kByte), {"a"});
  EXPECT_EQ(
      after({Dataset::join({odd, patterns({{"a", 4}})})}, {.settings = {{"filters.width", "1"}}})
          .info()
          .method,
      "dfgr-plus");
}

TEST(DfgrPlus, AClassWithoutAnExpertGetsNoLift) {
  Learner learner = after({patterns({{"a", 12}, {"b", 12}, {"c", 12}})});
  learner.join_classes({"a", "b"}, "a");
  EXPECT_TRUE((stored(learner).at("experts.lifts") > 0).equal(voters(learner) > 0));
  EXPECT_FALSE(voters(learner).all().item<bool>());
}

TEST(Muon, EvensOutSingularValuesAndKeepsDirections) {
  const Tensor left = std::get<0>(at::linalg_qr(Random(0).normal({9, 3})));
  const Tensor right = std::get<0>(at::linalg_qr(Random(1).normal({3, 3})));
  const Tensor matrix = (left * at::tensor({10.0F, 3.0F, 0.5F})).mm(right.t());
  const Tensor values = left.t().mm(orthogonalised(matrix)).mm(right);
  EXPECT_TRUE(close(values, values.diag().diag()));
  EXPECT_TRUE(close(values.diag(), at::ones({3}), 0.35));
}

TEST(Views, AverageMirrorImagesAndListTurns) {
  const Tensor image = at::arange(4.0).view({1, 1, 2, 2});
  const auto seen = [&](Views::Kind kind) {
    return forward(sequence(Views{kind, sequence(Flatten{})}), image, {Engine()})[0];
  };
  EXPECT_TRUE(close(seen(Views::Kind::mirror), at::tensor({0.5, 0.5, 2.5, 2.5})));
  EXPECT_TRUE(close(seen(Views::Kind::turns).slice(0, 0, 8), at::tensor({0, 1, 2, 3, 1, 3, 0, 2})));
}

}  // namespace
}  // namespace reverie::test
