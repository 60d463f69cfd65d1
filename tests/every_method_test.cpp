// What must hold for every method in the registry, on every device.

#include <cmath>
#include <future>
#include <set>

#include "support/support.hpp"

namespace reverie::test {
namespace {

class EveryMethod : public testing::TestWithParam<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& method() { return std::get<0>(GetParam()); }
  static Runtime runtime() { return {.device = std::get<1>(GetParam())}; }

  static Learner learner(int64_t steps = 4, const Settings& settings = {}) {
    return Learner(tiny(method(), steps, settings), runtime());
  }

  /// The settings whose names end in `suffix`, all set to `value`.
  static Settings all(const std::string& suffix, const std::string& value) {
    Settings settings;
    for (const OptionInfo& option : method_options(method())) {
      if (option.name.ends_with(suffix)) settings[option.name] = value;
    }
    return settings;
  }

  static void expect_probabilities(const Learner& model, std::size_t classes) {
    for (const Prediction& prediction : model.predict(patterns({{"probe", 3}}), 99)) {
      ASSERT_EQ(prediction.top.size(), classes);
      double total = 0;
      for (const Guess& guess : prediction.top) total += guess.confidence;
      EXPECT_NEAR(total, 1, 1e-6);
    }
  }
};

TEST_P(EveryMethod, SavingAndLoadingBetweenTasksChangesNothing) {
  const Scratch scratch;
  Learner unbroken = learner();
  Learner reloaded = learner();
  for (const Dataset& task :
       {patterns({{"a", 9}, {"b", 5}}), patterns({{"c", 7}}), patterns({{"d", 4}, {"a", 3}}, 1)}) {
    unbroken.learn(task);
    reloaded.learn(task);
    reloaded.save(scratch / "model");
    reloaded = Learner::load(scratch / "model", runtime());
  }
  EXPECT_TRUE(saved(unbroken) == saved(reloaded));
  EXPECT_EQ(reloaded.info().classes[0], (ClassCount{"a", 12}));
}

TEST_P(EveryMethod, AnotherSeedGivesOtherPredictions) {
  const Dataset task = patterns({{"a", 40}, {"b", 40}});
  const Dataset between =
      dataset_of((pictures("a", 1) / 2 + pictures("b", 1) / 2).to(at::kByte), {});
  std::vector<double> confidences;
  for (const std::uint64_t seed : {1, 2}) {
    Learner model = learner();
    model.configure({.seed = seed});
    model.learn(task);
    confidences.push_back(model.predict(between, 2)[0].top[1].confidence);
  }
  EXPECT_NE(confidences[0], confidences[1]);
}

TEST_P(EveryMethod, GrowsByAnyNumberOfClasses) {
  Learner model = learner();
  std::size_t known = 0;
  for (const int count : {1, 3, 1, 4, 2}) {
    std::vector<ClassCount> classes;
    classes.reserve(count);
    for (int i = 0; i < count; ++i) classes.push_back({fmt::format("class {}", known++), 5});
    model.learn(patterns(classes));
    expect_probabilities(model, known);
  }
}

TEST_P(EveryMethod, AClassIsItsName) {
  // The same pictures under names that sort in opposite orders must get the same answers.
  const auto answers = [](const std::vector<std::string>& names) {
    Learner model = learner(60);
    std::vector<Tensor> probes;
    for (const std::string& name : names) {
      const Tensor images = pictures(std::to_string(probes.size()), 8);
      model.learn(dataset_of(images, std::vector(8, name)));
      probes.push_back(images);
    }
    std::vector<std::ptrdiff_t> positions;
    for (const Prediction& each : model.predict(dataset_of(at::cat(probes), {}))) {
      positions.push_back(std::ranges::find(names, each.top[0].label) - names.begin());
    }
    return positions;
  };
  EXPECT_EQ(answers({"1", "5", "900"}), answers({"zebra", "mouse", "ant"}));
}

TEST_P(EveryMethod, LearnsItsFirstTask) {
  Learner model = learner(150);
  model.learn(patterns({{"1", 40}, {"5", 30}, {"900", 20}}));
  EXPECT_GE(model.evaluate(patterns({{"900", 20}, {"1", 20}, {"5", 20}}, 1)).accuracy, 0.95);
}

TEST_P(EveryMethod, TakesAnyBatchSize) {
  for (const auto& [batch, images] : {std::pair("1", 3), {"32", 33}, {"32", 2}}) {
    Learner model = learner(4, all(".batch", batch));
    model.learn(patterns({{"a", images - 1}, {"b", 1}}));
    model.learn(patterns({{"c", images}}));
    EXPECT_EQ(model.info().classes,
              (std::vector<ClassCount>{{"a", images - 1}, {"b", 1}, {"c", images}}));
    expect_probabilities(model, 3);
  }
}

TEST_P(EveryMethod, SingleAndIdenticalImagesGiveFiniteResults) {
  Learner model = learner();
  model.learn(patterns({{"one", 1}}));
  model.learn(
      dataset_of(at::zeros({6, kSide, kSide, 1}, at::kByte), {"x", "x", "x", "y", "y", "y"}));
  expect_probabilities(model, 3);
}

TEST_P(EveryMethod, TakesColourAndAnySize) {
  Learner model = learner();
  model.learn(
      dataset_of(Random(0).integers({4, 45, 7, 3}, 256).to(at::kByte), {"a", "a", "b", "b"}));
  model.learn(patterns({{"grey", 3}}));
  EXPECT_EQ(model.info().input.channels, 3);
  expect_probabilities(model, 3);
}

TEST_P(EveryMethod, AHugeRateIsFiniteOrAnErrorThatChangesNothing) {
  Learner model = learner();
  model.learn(patterns({{"a", 5}, {"b", 5}}));
  model.configure({.settings = all(".rate", "1e30")});
  const std::string before = saved(model);
  try {
    model.learn(patterns({{"c", 5}, {"d", 5}}));
    expect_probabilities(model, 4);
  } catch (const Error& error) {
    EXPECT_TRUE(contains(error.what(), "not finite"));
    EXPECT_TRUE(saved(model) == before);
  }
}

TEST_P(EveryMethod, CancellingLeavesTheLearnerAsItWas) {
  bool cancel = false;
  Runtime watched = runtime();
  watched.on_progress = [&](const Progress& progress) {
    if (cancel && progress.phase != "read images") fail("cancelled");
  };
  Learner model(tiny(method()), watched);
  model.learn(patterns({{"a", 5}, {"b", 5}}));
  const std::string before = saved(model);
  cancel = true;
  EXPECT_TRUE(fails_with("cancelled", [&] { model.learn(patterns({{"c", 5}})); }));
  EXPECT_TRUE(saved(model) == before);
}

TEST_P(EveryMethod, ResumesFromAnyInterruptionToTheSameModel) {
  const Scratch scratch;
  Learner unbroken = learner(22, all(".adjust_every", "3"));
  unbroken.learn(patterns({{"a", 25}, {"b", 5}}));
  unbroken.save(scratch / "model");
  const Dataset task = patterns({{"c", 250}, {"d", 12}});
  unbroken.learn(task);

  // Every attempt is stopped at the first step of real work that no earlier one reached.
  Runtime stopping = runtime();
  stopping.checkpoint_file = scratch / "checkpoint";
  std::set<std::pair<std::string, int64_t>> reached;
  stopping.on_progress = [&](const Progress& now) {
    if ((now.loss || now.phase == "features") && reached.emplace(now.phase, now.done).second)
      fail("stopped");
  };
  Learner broken = Learner::load(scratch / "model", stopping);
  int attempts = 1;
  while (fails_with("stopped", [&] { broken.learn(task); })) ++attempts;
  EXPECT_GE(attempts, 3);
  EXPECT_TRUE(fs::exists(stopping.checkpoint_file));
  EXPECT_TRUE(saved(broken) == saved(unbroken));
  EXPECT_FALSE(fs::exists(stopping.checkpoint_file));
}

TEST_P(EveryMethod, PredictsFromSeveralThreadsAtOnce) {
  const Scratch scratch;
  Learner model = learner();
  model.learn(patterns({{"a", 12}, {"b", 12}}));
  model.save(scratch / "model");
  const Dataset images = patterns({{"probe", 3}});
  const Learner shared = Learner::load(scratch / "model", runtime());
  std::vector<std::future<std::vector<double>>> answers(3);
  for (auto& each : answers)
    each = std::async(std::launch::async, [&] { return shared.probabilities(images); });
  for (auto& each : answers)
    EXPECT_TRUE(close(at::tensor(each.get()), at::tensor(model.probabilities(images)), 1e-3));
}

TEST_P(EveryMethod, DoesNotLearnATaskTwice) {
  Learner model = learner();
  model.learn(patterns({{"a", 5}, {"b", 5}}));
  const std::string before = saved(model);
  EXPECT_TRUE(model.learn(patterns({{"b", 5}, {"a", 5}})).classes.empty());
  EXPECT_TRUE(saved(model) == before);
}

TEST_P(EveryMethod, StoresNothingPerImage) {
  const auto bytes = [](int64_t images) {
    Learner model = learner();
    model.learn(patterns({{"a", images}, {"b", images}}));
    int64_t total = 0;
    for (const StoredPart& part : model.info().parts) total += part.bytes;
    return total;
  };
  EXPECT_EQ(bytes(1500),
            bytes(1800));  // Classes of both sizes have all the directions that any keeps.
}

TEST_P(EveryMethod, EveryBudgetLearns) {
  for (const char* budget : {"quick", "paper"}) {
    Learner model({.method = method(), .budget = budget}, runtime());
    model.configure({.settings = tiny(method(), 2).settings});
    model.learn(patterns({{"a", 3}, {"b", 3}}));
    model.learn(patterns({{"c", 3}}));
    expect_probabilities(model, 3);
  }
}

std::vector<std::string> devices() {
  if (at::hasCUDA()) return {"cpu", "cuda"};
  return {"cpu"};
}

INSTANTIATE_TEST_SUITE_P(Registry, EveryMethod,
                         testing::Combine(testing::ValuesIn(method_names()),
                                          testing::ValuesIn(devices())),
                         [](const auto& each) {
                           return test_name(std::get<0>(each.param) + "_" +
                                            std::get<1>(each.param));
                         });

}  // namespace
}  // namespace reverie::test
