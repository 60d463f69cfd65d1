#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>

#include "data/codecs.hpp"
#include "files/helpers.hpp"

namespace reverie::test {
namespace {

using Json = nlohmann::json;

std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> rows;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) rows.push_back(Json::parse(line));
  return rows;
}

class CommandWithEveryMethod : public testing::TestWithParam<std::string> {};

TEST_P(CommandWithEveryMethod, ThreeProcessesWithoutOldImagesEqualOne) {
  const Scratch scratch;
  const std::string model = scratch / "model";
  const std::string folder = scratch / "private-folder";
  Learner together(tiny(GetParam()));
  const std::vector<std::vector<ClassCount>> tasks = {
      {{"m", 4}, {"n", 2}}, {{"a", 3}}, {{"z", 2}, {"m", 1}}};
  for (const auto& task : tasks) {
    write_classes(folder, task);
    together.learn(Dataset::open(folder));
    const std::vector<std::string> call = {"learn", model, folder};
    const Outcome outcome = run(fs::exists(model) ? call : with_tiny_flags(call, GetParam()));
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    fs::remove_all(folder);
  }
  EXPECT_TRUE(read_file(model) == saved(together));
  EXPECT_FALSE(contains(read_file(model), "private-folder"));
  write_classes(folder, {{"a", 1}});
  EXPECT_EQ(json_lines(run({"predict", model, folder, "--top", "9", "--format", "json"}).out)
                .at(0)["top"]
                .size(),
            4);
}

INSTANTIATE_TEST_SUITE_P(Registry, CommandWithEveryMethod, testing::ValuesIn(method_names()),
                         [](const auto& each) { return test_name(each.param); });

class Command : public testing::Test {
 protected:
  void SetUp() override {
    write_classes(data_, {{"cat", 6}, {"=dog\x1b", 4}});
    Learner learner(tiny("dfgr-plus"));
    learner.learn(Dataset::open(data_));
    learner.save(model_);
  }

  const Scratch scratch_;
  const std::string data_ = scratch_ / "data";
  const std::string model_ = scratch_ / "model";
};

TEST_F(Command, PredictsInInputOrderAndGoesOnAfterADamagedImage) {
  write_file(scratch_ / "empty.png", "");
  const Outcome outcome = run({"predict", model_, data_ + "/cat/1.png", scratch_ / "empty.png",
                               data_ + "/=dog\x1b", "--top", "5", "--format", "json"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_TRUE(contains(outcome.err, "empty.png"));
  const std::vector<Json> rows = json_lines(outcome.out);
  ASSERT_EQ(rows.size(), 6);
  EXPECT_EQ(rows[0]["input"], data_ + "/cat/1.png");
  EXPECT_EQ(rows[0]["label"], "cat");
  EXPECT_EQ(rows[0]["top"].size(), 2);
  EXPECT_GT(rows[0]["confidence"], 0.5);
  EXPECT_TRUE(rows[1]["label"].is_null());
  EXPECT_EQ(rows[5]["label"], "=dog\x1b");
}

TEST_F(Command, EvaluatesByNameAndNamesUnknownClasses) {
  write_classes(scratch_ / "held", {{"cat", 3}, {"bird", 1}});
  const Outcome outcome = run({"evaluate", model_, scratch_ / "held", "--format", "json"});
  const Json result = Json::parse(outcome.out);
  EXPECT_EQ(result["images"], 4);
  EXPECT_EQ(result["accuracy"], 0.75);
  EXPECT_EQ(result["balanced_accuracy"], 0.5);
  EXPECT_EQ(result["per_class"]["cat"]["accuracy"], 1);
  EXPECT_EQ(result["confusion"][1][1], 3);
  EXPECT_TRUE(contains(outcome.err, "'bird' (1)"));
}

TEST_F(Command, InfoShowsNamesAsText) {
  EXPECT_TRUE(contains(run({"info", model_}).out, "=dog\\x1b"));
  EXPECT_TRUE(
      contains(run({"info", model_, "--format", "csv"}).out, "class images,'=dog\\x1b,4\n"));
  const Json info = Json::parse(run({"info", model_, "--format", "json"}).out);
  EXPECT_EQ(info["method"], "dfgr-plus");
  EXPECT_GT(info["bytes"]["generator"], 0);
}

TEST_F(Command, DreamsASheet) {
  ASSERT_EQ(run({"dream", model_, "--out", scratch_ / "sheet.png", "--per-class", "3"}).status, 0);
  const ImageShape sheet = probe_image(read_file(scratch_ / "sheet.png"), {});
  EXPECT_EQ(sheet.height, 2 * 66);
  EXPECT_GT(sheet.width, 3 * 66);
}

TEST_F(Command, SkipsDamagedImagesOnlyWhenTold) {
  write_classes(scratch_ / "more", {{"fox", 2}});
  write_file(scratch_ / "more/owl/half.jpg", "\xff\xd8\xff");
  const std::string before = read_file(model_);
  EXPECT_EQ(run({"learn", model_, scratch_ / "more"}).status, 1);
  EXPECT_TRUE(read_file(model_) == before);
  EXPECT_TRUE(
      contains(run({"learn", model_, scratch_ / "more", "--skip-unreadable"}).err, "half.jpg"));
  EXPECT_EQ(Learner::load(model_).info().classes.size(), 3);
}

TEST_F(Command, MergesSitesAndEditsClasses) {
  const std::string here = scratch_ / "here";
  const std::string there = scratch_ / "there";
  const std::string both = scratch_ / "both";
  write_classes(scratch_ / "more", {{"fox", 9}, {"owl", 9}, {"elk", 9}});
  ASSERT_EQ(run(with_tiny_flags({"learn", here, data_}, "analytic")).status, 0);
  ASSERT_EQ(run({"learn", there, scratch_ / "more", "--features-from", here}).status, 0);
  EXPECT_TRUE(contains(run({"merge", model_, here, there}).err, "exists"));
  ASSERT_EQ(run({"merge", both, here, there}).status, 0);
  run({"classes", both, "--rename", "cat", "lion"});
  run({"classes", both, "--join", "fox", "owl", "--into", "wild"});
  const std::string left =
      run({"classes", both, "--drop", "elk", "=dog\x1b", "--format", "csv"}).out;
  EXPECT_EQ(std::ranges::count(left, '\n'), 3);
  for (const char* row : {"class,images,estimated_accuracy,", "\nlion,6,1.0,", "\nwild,18,1.0,"})
    EXPECT_TRUE(contains(left, row));
  const std::vector<Json> rows =
      json_lines(run({"predict", here, data_ + "/cat/0.png", scratch_ / "more/elk/0.png",
                      "--unknown", "--format", "json"})
                     .out);
  EXPECT_EQ(rows.at(0)["label"], "cat");
  EXPECT_EQ(rows.at(1)["label"], "unknown");
}

TEST_F(Command, WrongCallsGiveOneLineAndChangeNothing) {
  struct Case {
    std::vector<std::string> arguments;
    int status;
    std::string cause;
  };
  write_file(scratch_ / "cut", read_file(model_).substr(0, 5000));
  const std::vector<Case> cases = {
      {{"lern", model_, data_}, 2, "did you mean 'learn'"},
      {{"learn", model_, data_, "--metod", "dfgr"}, 2, "did you mean '--method'"},
      {{"learn", model_, data_, "--method", "dfrg"}, 2, "did you mean 'dfgr'"},
      {{"learn", model_, data_, "--budget", "quik"}, 2, "did you mean 'quick'"},
      {{"learn", model_, data_, "--set", "expert.wieght=1"}, 2, "did you mean 'expert.weight'"},
      {{"learn", model_, data_, "--classes", "cow"}, 2, "no class 'cow'"},
      {{"learn", model_, data_, "--device", "tpu"}, 2, "unknown device"},
      {{"learn", model_}, 2, "DATA is required"},
      {{"learn", model_, scratch_ / "absent"}, 1, "No such file"},
      {{"learn", model_ + "/below", data_}, 1, "cannot write"},
      {{"learn", data_, data_}, 1, "it is a folder"},
      {{"learn", data_ + "/cat/0.png", data_}, 1, "not a Reverie model"},
      {{"learn", scratch_ / "cut", data_}, 1, "checksum"},
      {{"predict", model_, data_, "--top", "0"}, 2, "1 or more"},
      {{"dream", model_, "--out", model_}, 2, "must end in .png"}};
  const std::string before = read_file(model_);
  for (const auto& [arguments, status, cause] : cases) {
    const Outcome outcome = run(arguments);
    EXPECT_EQ(outcome.status, status) << cause;
    EXPECT_TRUE(contains(outcome.err, cause));
    EXPECT_EQ(std::ranges::count(outcome.err, '\n'), 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_TRUE(read_file(model_) == before);
}

}  // namespace
}  // namespace reverie::test
