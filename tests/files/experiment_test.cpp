#include "reverie/experiment.hpp"

#include <nlohmann/json.hpp>

#include "data/image_list.hpp"
#include "experiment/stream.hpp"
#include "files/helpers.hpp"
#include "metrics/forgetting.hpp"

namespace reverie::test {
namespace {

using Json = nlohmann::json;
using Counts = std::vector<ClassCount>;

constexpr const char* kNaive = R"(
[[variant]]
method = "naive"
set = { backbone = "mlp", classifier.steps = 100, classifier.rate = 0.01, retrain.steps = 100, retrain.rate = 0.01 }
)";

class Experiment : public testing::Test {
 protected:
  void SetUp() override {
    write_classes(scratch_ / "own/train", {{"a", 8}, {"b", 8}, {"c", 8}, {"d", 8}});
    write_classes(scratch_ / "own/test", {{"a", 1}, {"b", 3}, {"c", 2}, {"d", 2}});
  }

  Json run_text(const std::string& text, const ExperimentOptions& options = {},
                const std::string& out = "out") {
    write_file(file_, text);
    run_experiment(file_, scratch_ / out, options);
    return Json::parse(read_file(scratch_ / (out + "/results.json")));
  }

  std::vector<StreamTask> tasks(const std::string& keys, const std::string& top = "",
                                std::uint64_t seed = 0) {
    write_file(file_, top + "\nmethods = ['naive']\n[[stream]]\n" + keys);
    return StreamMaker({}).tasks(read_plan(file_, {}).streams[0], seed);
  }

  const Scratch scratch_;
  const std::string file_ = scratch_ / "plan.toml";
};

TEST(Forgetting, EqualsACalculationByHand) {
  const AccuracyMatrix matrix = {{0.8, 0.9, 0}, {0.9, 0.7, 0}, {0.5, 0.6, 1}};
  EXPECT_NEAR(average_accuracy(matrix), 0.7, 1e-12);
  EXPECT_NEAR(forgetting(matrix), (0.4 + 0.1) / 2, 1e-12);
  EXPECT_NEAR(backward_transfer(matrix), -(0.3 + 0.1) / 2, 1e-12);
  EXPECT_NEAR(retention(matrix), 0.7, 1e-12);
}

TEST_F(Experiment, ReportsForgettingOnAUsersOwnFolders) {
  const Json results = run_text(
      std::string("seeds = [1, 2]\n[[stream]]\ndata = 'own'\ntasks = ['a,b', 'c,d:0.5']") + kNaive);
  // Fine-tuning learns each task whole and then loses it whole.
  EXPECT_EQ(results["runs"][1]["matrix"], Json::parse("[[1, 0], [0, 1]]"));
  EXPECT_EQ(results["runs"][1]["tasks"][1]["per_class"],
            Json::parse(R"({"a": 0, "b": 0, "c": 1, "d": 1})"));
  EXPECT_EQ(results["summary"][0]["forgetting"], Json::parse(R"({"mean": 1, "spread": 0})"));
  EXPECT_EQ(results["summary"][0]["accuracy"]["mean"], 0.5);
  EXPECT_TRUE(contains(read_file(scratch_ / "out/summary.csv"), "own,naive,2,retention,0.0,0.0\n"));
  EXPECT_TRUE(contains(read_file(scratch_ / "out/matrix.csv"), "own,naive,2,2,1,0.0\n"));
}

TEST_F(Experiment, TaskLabelsLimitTheChoice) {
  const Json results = run_text(
      std::string("[[stream]]\nscenario = 'task-labelled'\ndata = 'own'\ntasks = 4") + kNaive);
  EXPECT_EQ(results["summary"][0]["accuracy"]["mean"], 1);
  EXPECT_EQ(results["runs"][0]["settings"]["classifier.softmax"], "task");
}

TEST_F(Experiment, ResumesWhereItStoppedAndRerunsWhatChanged) {
  const std::string text = std::string("[[stream]]\ndata = 'own'\ntasks = 3") + kNaive +
                           "grid.classifier.hidden = [4, 8]";
  std::vector<std::string> started;
  std::size_t stop_at = 2;
  const ExperimentOptions options{
      .on_task = [&](const std::string& task, std::optional<double> left) {
        EXPECT_EQ(left.has_value(), started.size() % 6 != 0);
        if (started.size() == stop_at) fail("stop");
        started.push_back(task);
      }};
  EXPECT_TRUE(fails_with("stop", [&] { run_text(text, options); }));
  stop_at = 99;
  const Json resumed = run_text(text, options);
  ASSERT_EQ(started.size(), 6);
  EXPECT_EQ(started[2], "run 1 of 2 (own; naive classifier.hidden=4; seed 0), task 3 of 3");

  run_text(text, {}, "unbroken");
  for (const auto& entry : fs::directory_iterator(scratch_ / "unbroken/runs")) {
    if (entry.path().extension() != ".reverie") continue;
    EXPECT_TRUE(read_file(entry) ==
                read_file(fs::path(scratch_ / "out/runs") / entry.path().filename()));
  }
  write_classes(scratch_ / "own/train", {{"a", 9}});
  run_text(text, options);
  EXPECT_EQ(started.size(), 12);
}

TEST_F(Experiment, ValidationComesOutOfTheTrainingImages) {
  const auto made =
      tasks("data = { train = 'own/train' }\ntasks = ['a:0.5,b']", "validation = 0.25");
  EXPECT_EQ(made[0].train.classes(), (Counts{{"a", 3}, {"b", 6}}));
  const ImageList& test = made[0].test.images();
  EXPECT_EQ(test.items.size(), 4);
  EXPECT_TRUE(contains(test.name(test.items[0]), "train/a/6.png"));
}

TEST_F(Experiment, LongTailsAndShufflesFollowTheSeed) {
  const std::string keys = "data = 'own'\ntasks = 4\nlong_tail = 8\nshuffle_classes = true";
  std::multiset<int64_t> sizes;
  for (const StreamTask& task : tasks(keys)) sizes.insert(task.train.size());
  EXPECT_EQ(sizes, (std::multiset<int64_t>{1, 2, 4, 8}));
  std::set<std::string> firsts;
  for (const std::uint64_t seed : {0, 1, 2, 3, 4}) {
    firsts.insert(tasks(keys, "", seed)[0].test.classes()[0].name);
  }
  EXPECT_GT(firsts.size(), 1);
}

TEST_F(Experiment, ShuffledListsKeepEachShareAndEachTasksSize) {
  const std::string keys = "data = 'own'\nshuffle_classes = true\ntasks = ";
  std::set<std::string> lasts;
  for (const std::uint64_t seed : {0, 1, 2, 3, 4}) {
    const auto made = tasks(keys + "['a:0.5,b', 'c:0.25']", "", seed);
    ASSERT_EQ(made[1].train.classes().size(), 1);
    std::map<std::string, int64_t> sizes;
    for (const auto& [name, images] : Dataset::join({made[0].train, made[1].train}).classes())
      sizes[name] = images;
    EXPECT_EQ(sizes, (std::map<std::string, int64_t>{{"a", 4}, {"b", 8}, {"c", 2}}));
    lasts.insert(made[1].test.classes()[0].name);
  }
  EXPECT_GT(lasts.size(), 1);
  EXPECT_TRUE(fails_with("several tasks", [&] { tasks(keys + "['a,b', 'a']"); }));
}

TEST_F(Experiment, PermutesTrainAndTestAlike) {
  write_classes(scratch_ / "same/train", {{"a", 1}});
  write_classes(scratch_ / "same/test", {{"a", 1}});
  const auto made = tasks("scenario = 'permuted'\ndata = 'same'\ntasks = 2");
  const auto pixels = [](const Dataset& data) {
    return data.images().read(data.images().items, {kSide, kSide, 1}).pixels.flatten();
  };
  EXPECT_TRUE(pixels(made[1].train).equal(pixels(made[1].test)));
  EXPECT_FALSE(pixels(made[1].train).equal(pixels(made[0].train)));
  EXPECT_TRUE(pixels(made[1].train).msort().equal(pixels(made[0].train).msort()));
}

TEST_F(Experiment, DataSetsKeepTheirClassesApartUnlessShared) {
  const std::string keys =
      "scenario = 'data-incremental'\ndata = ['own', { name = 'b', train = 'own/test', test = "
      "'own/test' }]\n";
  EXPECT_EQ(tasks(keys)[1].test.classes()[0].name, "b/a");
  EXPECT_EQ(tasks(keys + "shared_labels = true")[1].test.classes()[0].name, "a");
}

TEST_F(Experiment, AWrongFileGivesItsLineAndKeyBeforeAnyTraining) {
  const std::string good = "methods = ['naive']\n[[stream]]\ndata = 'own'\ntasks = 2\n";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"seed = 1\n" + good, ":1: seed: unknown key; did you mean 'seeds'"},
      {"seeds = [-1]\n" + good, ":1: seeds: expected a number from 0"},
      {good + "long_tail = = 2", "plan.toml:5: "},
      {good + "scenario = 'permutd'",
       ":5: scenario: 'permutd' is unknown; did you mean 'permuted'"},
      {good + "shared_labels = true", ":5: shared_labels: applies only"},
      {good + "[[stream]]\nname = 'b'\ndata = 'own'\ntasks = 5",
       ":8: tasks: 4 classes cannot make 5"},
      {good + "[[stream]]\nname = 'b'\ndata = 'own'\ntasks = ['a',\n'e']",
       ":9: tasks: the data has no class 'e'"},
      {good + "[[stream]]\ndata = 'lost'\ntasks = 2", ":6: data: "},
      {good + "[[stream]]\ndata = 'own'", ":5: stream: the key 'tasks' is missing"},
      {good + "[[variant]]\nmethod = 'naive'", ":5: variant: the name 'naive' is taken"},
      {good + "[[variant]]\nmethod = 'ewcc'", ":6: method: unknown method 'ewcc'"},
      {good + "[[variant]]\nmethod = 'ewc'\nset.classifier.step = 1",
       ":7: classifier.step: unknown option"},
      {good + "[[variant]]\nmethod = 'ewc'\ngrid.size = [32,\n20]",
       ":8: size: option 'size' must be"},
      {good + "[[variant]]\nmethod = 'ewc'\nstreams = ['x']", ":7: streams: 'x' is unknown"}};
  for (const auto& wrong : cases) {
    EXPECT_TRUE(fails_with(wrong.second, [&] { run_text(wrong.first); }));
    EXPECT_FALSE(fs::exists(scratch_ / "out"));
  }
}

TEST_F(Experiment, ShippedOnesAreValid) {
  for (const std::string& name : shipped_experiments()) {
    EXPECT_FALSE(read_plan(name, {}).variants.empty());
  }
  EXPECT_TRUE(fails_with("did you mean 'ewgn-table1'", [] { read_plan("ewgn-table", {}); }));
}

TEST_F(Experiment, RunsFromTheCommand) {
  write_file(file_, std::string("[[stream]]\ndata = 'own'\ntasks = 2") + kNaive);
  const Outcome outcome = run({"run", file_, "--out", scratch_ / "out", "--seeds", "3,4"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(contains(outcome.out, "100.00 ± 0.00"));
  EXPECT_TRUE(contains(outcome.err, "seed 4), task 2 of 2; about"));
}

}  // namespace
}  // namespace reverie::test
