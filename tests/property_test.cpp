// Properties over generated cases. ctest fixes the seed through RC_PARAMS.

#include <rapidcheck.h>

#include <numeric>

#include "metrics/auc.hpp"
#include "metrics/evaluation.hpp"
#include "metrics/umap.hpp"
#include "store/safetensors.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

TEST(Property, AnyTensorsSurviveAFile) {
  const Scratch scratch;
  EXPECT_TRUE(rc::check([&] {
    const auto shape = rc::gen::resize(4, rc::gen::container<std::vector<int64_t>>(rc::gen::resize(
                                              100, rc::gen::inRange<int64_t>(0, 5))));
    TensorFile contents;
    for (const auto& sizes : *rc::gen::container<std::vector<std::vector<int64_t>>>(shape)) {
      const auto type =
          *rc::gen::element(at::kFloat, at::kDouble, at::kLong, at::kByte, at::kBFloat16);
      contents.tensors[std::to_string(contents.tensors.size())] =
          Random(*rc::gen::arbitrary<std::uint64_t>()).uniform(sizes, 0, 200).to(type);
    }
    write_tensor_file(scratch / "file", contents);
    const NamedTensors read = read_tensor_file(scratch / "file").tensors;
    RC_ASSERT(read.size() == contents.tensors.size());
    for (const auto& [name, tensor] : contents.tensors) RC_ASSERT(read.at(name).equal(tensor));
  }));
}

TEST(Property, OrderSavingAndMergingChangeNoAnswer) {
  const Scratch scratch;
  Learner first(tiny("analytic", 4, {{"filters.width", "1"}}), {.precision = "fp32"});
  first.learn(patterns({{"seed", 60}}));
  const Dataset probe = patterns({{"probe", 4}});
  const auto answers = [&](const Learner& learner) {
    std::vector<double> all;
    for (Prediction& each : learner.predict(probe, 99)) {
      std::ranges::sort(each.top, {}, &Guess::label);
      for (const Guess& guess : each.top) all.push_back(guess.confidence);
    }
    return at::tensor(all);
  };
  EXPECT_TRUE(rc::check([&] {
    std::vector<Dataset> tasks;
    for (int left = *rc::gen::inRange(2, 5); left > 0; --left)
      tasks.push_back(patterns({{std::to_string(left), *rc::gen::inRange(1, 70)}}));
    Learner at_once = first.without_classes();
    at_once.learn(Dataset::join(tasks));

    std::ranges::rotate(tasks, tasks.begin() + *rc::gen::inRange<int64_t>(0, std::ssize(tasks)));
    Learner here = first.without_classes();
    Learner there = first.without_classes();
    for (const Dataset& task : tasks) (&task == tasks.data() ? there : here).learn(task);
    there.save(scratch / "model");
    here.merge(Learner::load(scratch / "model"));
    RC_ASSERT(static_cast<bool>(close(answers(here), answers(at_once), 5e-3)));
  }));
}

TEST(Property, MetricsFollowFromTheAnswers) {
  EXPECT_TRUE(rc::check([] {
    const auto label = rc::gen::inRange(0, 3);
    const auto answers = *rc::gen::nonEmpty(
        rc::gen::container<std::vector<std::pair<int, int>>>(rc::gen::pair(label, label)));
    ConfusionCounter counter({"0", "1", "2"}, {});
    double right = 0;
    for (const auto& [truth, guess] : answers) {
      counter.add(std::to_string(truth), guess);
      right += truth == guess ? 1 : 0;
    }
    const Evaluation result = counter.result();
    int64_t cells = 0;
    for (const auto& row : result.confusion) cells += std::reduce(row.begin(), row.end());
    RC_ASSERT(cells == std::ssize(answers));
    RC_ASSERT(std::abs(result.accuracy - (right / static_cast<double>(cells))) < 1e-12);
    RC_ASSERT(std::abs(result.calibration_error - (1 - result.accuracy)) < 1e-9);  // All were sure.
    const auto [low, high] = std::ranges::minmax(result.per_class, {}, &ClassScore::accuracy);
    RC_ASSERT(std::clamp(result.balanced_accuracy, low.accuracy() - 1e-12,
                         high.accuracy() + 1e-12) == result.balanced_accuracy);
  }));
}

TEST(Auc, CountsPairsAndHalfOfTies) {
  EXPECT_DOUBLE_EQ(auc(at::tensor({1., 3.}), at::tensor({1., 2.})), 2.5 / 4);
}

TEST(Umap, KeepsClustersApart) {
  const Tensor labels = at::arange(150) % 5;
  const Tensor places =
      umap((3 * Random(1).normal({5, 40})).index_select(0, labels) + Random(2).normal({150, 40}),
           Random(0));
  const Tensor neighbours = std::get<1>(at::cdist(places, places).topk(10, 1, /*largest=*/false));
  EXPECT_TRUE(labels.index({neighbours}).eq(labels.unsqueeze(1)).all().item<bool>());
  for (const int64_t count : {1, 4})
    EXPECT_TRUE(umap(at::zeros({count, 3}), Random(0)).isfinite().all().item<bool>());
}

}  // namespace
}  // namespace reverie::test
