#include "data/augment.hpp"
#include "data/sampler.hpp"
#include "data/task_data.hpp"
#include "metrics/evaluation.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

using Counts = std::vector<ClassCount>;

TEST(Dataset, SharesTakeTheFirstImagesOfAClass) {
  const Dataset all = patterns({{"3", 10}, {"4", 10}, {"9", 10}, {"a:b", 2}});
  const Dataset chosen = all.select(" 9:0.3, 4 ,3:0.001,a:b");
  EXPECT_EQ(chosen.classes(), (Counts{{"3", 1}, {"4", 10}, {"9", 3}, {"a:b", 2}}));
  EXPECT_EQ(chosen.images().name(chosen.images().items[11]), "pixels#20");
}

TEST(Dataset, WrongClassListsNameTheirCause) {
  const Dataset all = patterns({{"cat", 4}, {"dog", 4}});
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"cta", "no class 'cta'"}, {"cat,cat", "twice"}, {"cat:2", "at most 1"},
      {"cat:nan", "at most 1"},  {"cat:x", "such as"}, {"cat,", "empty entry"}};
  for (const auto& wrong : cases) {
    EXPECT_TRUE(fails_with(wrong.second, [&] { all.select(wrong.first); }));
  }
}

TEST(Dataset, JoinsClassesByName) {
  const Dataset first = patterns({{"10", 1}, {"b", 2}});
  const Dataset second = patterns({{"9", 3}, {"b", 4}});
  EXPECT_EQ(Dataset::join({first, second}).classes(), (Counts{{"9", 3}, {"10", 1}, {"b", 6}}));
  EXPECT_EQ(Dataset::join({first, second.with_prefix("x")}).classes().size(), 4);
}

TEST(Dataset, RefusesPixelsThatDoNotFit) {
  EXPECT_TRUE(fails_with("whole number", [] { Dataset::from_pixels({1, 2, 3}, {1, 2, 1}); }));
  EXPECT_TRUE(fails_with("1 or 3", [] { Dataset::from_pixels({1, 2}, {1, 1, 2}); }));
  EXPECT_TRUE(fails_with("2 labels", [] { Dataset::from_pixels({1}, {1, 1, 1}, {"a", "b"}); }));
}

TEST(TaskData, StreamsTheSameBatchesAsItHolds) {
  const Dataset data = Dataset::join({patterns({{"b", 5}}), patterns({{"a", 4}})});
  const Engine engine;
  std::vector<std::string> names = {"z", "b"};
  const TaskData held(data, {8, 8, 3}, names, engine);
  const TaskData streamed(data, {8, 8, 3}, names, engine, /*memory_bytes=*/0);
  EXPECT_EQ(names, (std::vector<std::string>{"z", "b", "a"}));
  EXPECT_TRUE(held.class_counts().equal(index_tensor({0, 5, 4})));
  const Tensor indices = index_tensor({8, 0, 6, 0});
  EXPECT_TRUE(held.batch(indices).images.equal(streamed.batch(indices).images));
  EXPECT_TRUE(streamed.batch(indices).labels.equal(index_tensor({2, 1, 2, 1})));
}

TEST(Sampler, DropsNoImage) {
  Sampler sampler = Sampler::shuffled(33, Random(0));
  const Tensor epoch = at::cat({sampler.indices(0, 32), sampler.indices(1, 32)}).slice(0, 0, 33);
  EXPECT_TRUE(std::get<0>(epoch.sort()).equal(at::arange(33)));
  EXPECT_TRUE(sampler.indices(9, 32).equal(Sampler::shuffled(33, Random(0)).indices(9, 32)));
}

TEST(Sampler, BalancesClasses) {
  const Tensor labels = index_tensor({3, 1, 1, 1, 1, 1, 1, 1});
  const Tensor drawn = Sampler::class_balanced(labels, Random(0)).indices(0, 14);
  EXPECT_TRUE(drawn.bincount().equal(index_tensor({7, 1, 1, 1, 1, 1, 1, 1})));
}

TEST(Augment, TurnsAndShiftsEachImageOnItsOwn) {
  const Tensor images = at::arange(4, at::kByte).view({1, 2, 2, 1}).repeat({2, 1, 1, 1});
  EXPECT_TRUE(
      close(turn(images, index_tensor({2, 1})).flatten(), at::tensor({3, 2, 1, 0, 1, 3, 0, 2})));
  const Tensor dots = at::zeros({200, 5, 5, 1}, at::kByte);
  dots.select(1, 2).select(1, 2).fill_(1);
  const Tensor reached = shift_randomly(dots, 1, Random(0)).sum(0).squeeze();
  EXPECT_EQ(reached.slice(0, 1, 4).slice(1, 1, 4).count_nonzero().item<int64_t>(), 9);
  EXPECT_EQ(reached.sum().item<int64_t>(), 200);
}

TEST(Evaluation, PerfectPredictionsFillTheDiagonal) {
  ConfusionCounter counter({"b", "a"}, {{"a", 2}, {"b", 1}});
  counter.add("a", 1);
  counter.add("a", 1);
  counter.add("b", 0);
  EXPECT_EQ(counter.result().confusion, (std::vector<std::vector<int64_t>>{{1, 0}, {0, 2}}));
  EXPECT_EQ(counter.result().accuracy, 1);
}

TEST(Evaluation, CalibrationErrorIsTheMeanGapOverBins) {
  ConfusionCounter counter({"a", "b"}, {{"a", 4}});
  counter.add("a", 0, 0.9);
  counter.add("a", 1, 0.9);
  counter.add("a", 0, 0.5);
  counter.add("a", 0, 1);
  EXPECT_DOUBLE_EQ(counter.result().calibration_error, ((2 * 0.4) + 0.5) / 4);
}

TEST(Evaluation, GivesBothMeansAndCountsUnknownClasses) {
  ConfusionCounter counter({"big", "absent"}, {{"big", 1000}, {"new", 10}});
  for (int i = 0; i < 1000; ++i) counter.add("big", i < 900 ? 0 : 1);
  for (int i = 0; i < 10; ++i) counter.add("new", 0);
  const Evaluation result = counter.result();
  EXPECT_DOUBLE_EQ(result.accuracy, 900.0 / 1010);
  EXPECT_DOUBLE_EQ(result.balanced_accuracy, 0.45);
  ASSERT_EQ(result.per_class.size(), 2);
  EXPECT_FALSE(result.per_class[1].known);
}

}  // namespace
}  // namespace reverie::test
