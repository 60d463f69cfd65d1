
#include "support/support.hpp"

namespace reverie::test {
namespace {

/// Accuracy on all classes after two tasks, the second of which sorts before the first.
double final_accuracy(const LearnerOptions& options) {
  Learner learner(options);
  learner.learn(patterns({{"x", 120}, {"y", 60}, {"z", 20}}));
  learner.learn(patterns({{"a", 120}, {"b", 20}}));
  return learner.evaluate(patterns({{"x", 20}, {"y", 20}, {"z", 20}, {"a", 20}, {"b", 20}}, 1))
      .accuracy;
}

/// The tensors after two short tasks.
NamedTensors trained(const std::string& method, const Settings& settings) {
  Learner learner(tiny(method, 6, settings));
  learner.learn(patterns({{"a", 9}, {"b", 3}}));
  learner.learn(patterns({{"c", 9}, {"d", 3}}));
  return stored(learner);
}

TEST(Replay, MeetsAFloorThatFineTuningFails) {
  constexpr double kFloor = 0.85;
  EXPECT_LT(final_accuracy(tiny("naive", 300)), kFloor - 0.2);
  EXPECT_GE(final_accuracy(tiny("dfgr", 300, {{"classifier.width", "8"}})), kFloor);
  EXPECT_GE(final_accuracy(tiny("dfgr-plus", 30)), 0.98);
}

TEST(Replay, EachGeneratorLossAloneMovesTheGenerator) {
  Settings off;
  for (const OptionInfo& option : method_options("dfgr")) {
    if (option.name.starts_with("loss.")) off[option.name] = "0";
  }
  ASSERT_EQ(off.size(), 5);
  const Tensor unmoved = trained("dfgr", off).at("generator.embeddings");
  for (const auto& [name, zero] : off) {
    Settings one = off;
    one[name] = "1";
    EXPECT_FALSE(trained("dfgr", one).at("generator.embeddings").equal(unmoved)) << name;
  }
}

TEST(Replay, EachClassifierOptionChangesTheHead) {
  const Settings changes = {{"classifier.loss", "balanced-softmax"},
                            {"replay.adjust", "false"},
                            {"replay.truncation", "2"}};
  const Tensor usual = trained("dfgr", {{"replay.adjust_every", "1"}}).at("classifier.head.weight");
  for (const auto& [name, value] : changes) {
    const Settings settings = {{"replay.adjust_every", "1"}, {name, value}};
    EXPECT_FALSE(trained("dfgr", settings).at("classifier.head.weight").equal(usual)) << name;
  }
}

TEST(Replay, TheGeneratorLearnsNothingOfATinyClass) {
  const auto embeddings = [](int64_t images, const char* steps) {
    Learner learner(tiny("dfgr-plus", 4, {{"generator.steps", steps}}));
    learner.learn(patterns({{"a", images}}));
    return stored(learner).at("generator.embeddings");
  };
  EXPECT_TRUE(embeddings(9, "4").equal(embeddings(9, "0")));
  EXPECT_FALSE(embeddings(10, "4").equal(embeddings(10, "0")));
}

TEST(Learner, WarnsOfNamesThatLookAlike) {
  std::string warnings;
  Learner learner(tiny("dfgr"), {.on_warning = [&](const std::string& text) { warnings += text; }});
  learner.learn(patterns({{"cat", 2}}));
  learner.learn(patterns({{"Cat", 2}, {"dog", 2}}));
  EXPECT_EQ(warnings, "'cat' and 'Cat' are learned as two classes");
}

TEST(Learner, LaterTasksKeepTheModelsSettings) {
  Learner learner(tiny("dfgr", 2, {{"loss.smoothing", "3"}}));
  learner.learn(patterns({{"a", 3}}));
  EXPECT_TRUE(
      fails_with("cannot change to naive", [&] { learner.configure({.method = "naive"}); }));
  EXPECT_TRUE(
      fails_with("'size' is 16", [&] { learner.configure({.settings = {{"size", "32"}}}); }));
  learner.configure({.method = "auto", .budget = "paper"});
  const Settings settings = learner.info().settings;
  EXPECT_EQ(learner.info().method, "dfgr");
  EXPECT_EQ(settings.at("loss.smoothing"), "3");
  EXPECT_EQ(settings.at("classifier.width"), "4");
  EXPECT_EQ(settings.at("generator.patience"), "75");
}

TEST(Recipe, IsChosenApartFromTheBudget) {
  const auto settings = [](const char* method, const char* budget, const Settings& given = {}) {
    return Learner({.method = method, .budget = budget, .settings = given}).info().settings;
  };
  Settings own = settings("dfgr", "quick", {{"recipe", "published"}});
  EXPECT_EQ(own["retrain.steps"], settings("dfgr", "quick")["retrain.steps"]);
  for (const auto& [name, value] : settings("dfgr", "paper")) {
    if (name.ends_with(".steps") || name.ends_with(".epochs") || name.ends_with(".patience"))
      continue;
    EXPECT_EQ(own[name], value) << name;
  }
  EXPECT_EQ(settings("lwf", "paper", {{"recipe", "tuned"}})["classifier.softmax"], "task");
  own = settings("ewgn", "paper");
  EXPECT_EQ(own["input.centre"], "false");
  EXPECT_NE(own["consolidation.strength"], "0");
}

TEST(Recipe, ALaterChoiceKeepsWhatTheUserSetAndTheHelpListsTheRest) {
  Learner learner({.method = "lwf", .settings = {{"distill.temperature", "3"}}});
  learner.configure({.settings = {{"recipe", "published"}}});
  learner.configure({.budget = "quick"});
  EXPECT_EQ(learner.info().settings.at("classifier.softmax"), "all");
  EXPECT_EQ(learner.info().settings.at("distill.temperature"), "3");
  EXPECT_TRUE(contains(method_options("lwf")[0].help, "classifier.softmax from all to task"));
}

}  // namespace
}  // namespace reverie::test
