#include "stats/head.hpp"
#include "stats/correction.hpp"
#include "stats/symmetric.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

constexpr int64_t kFeatures = 200;

/// Gaussian classes that overlap, with one covariance.
Tensor sample(int64_t label, int64_t count, std::uint64_t seed = 0) {
  const Tensor deviations = at::logspace(0, -0.7, kFeatures);
  const Tensor mean = 0.22 * Random(7).fork(label).normal({kFeatures});
  return (mean + Random(seed).fork(label).normal({count, kFeatures})) * deviations;
}

Statistics statistics_of(const std::vector<int64_t>& counts) {
  std::vector<ClassPart> parts;
  for (const int64_t count : counts) {
    const int64_t label = std::ssize(parts);
    parts.push_back(with_images(ClassPart::empty(kFeatures), sample(label, count), {},
                                Secret::of("").fork(label)));
  }
  return Statistics::of(parts, kFeatures);
}

Head head_of(const Statistics& statistics, HeadOptions options = {}) {
  options.replay_spread = 1;  // These classes really are Gaussian.
  return solve_head(statistics, options, Engine());
}

Tensor logits_of(const Head& head, const Tensor& features) {
  return forward(sequence(head.layer()), features, {Engine()});
}

double recall(const Head& head, int64_t label) {
  return (logits_of(head, sample(label, 2000, 1)).argmax(1) == label)
      .to(at::kDouble)
      .mean()
      .item<double>();
}

TEST(Covariance, SolvesByEitherRouteAndAcrossBlocks) {
  for (const auto& [count, features] : {std::pair(0, 9), {50, 1100}, {1200, 1100}, {600, 700}}) {
    const WeightedRows rows{
        PackedRows::of(Random(0).normal({count, features}), index_tensor({count})),
        Random(1).uniform({count})};
    const Tensor scaled = rows.rows.all() * rows.weights.sqrt().unsqueeze(1);
    const Tensor shared = 2 * at::eye(features);
    const Tensor matrix = scaled.t().mm(scaled) + (10 * at::eye(features));
    const Tensor wanted = Random(2).normal({3, features});
    EXPECT_TRUE(close(Covariance(rows, at::empty({0}), 10).solve(wanted.mm(matrix)), wanted, 1e-3));
    EXPECT_TRUE(
        close(Covariance(rows, pack_lower(shared), 8).solve(wanted.mm(matrix)), wanted, 1e-3));
  }
}

TEST(Head, GivesEachClassTheLogDensityOfItsOwnGaussian) {
  const Statistics statistics = statistics_of({60, 60, 6});
  const Tensor precision =
      shared_covariance(statistics, {}).solve(at::eye(kFeatures)).to(at::kDouble);
  const Tensor features = sample(0, 50, 1);
  const auto distances = [&](int64_t label) {
    const Tensor own = statistics.part(label).directions.slice(0, 0, label < 2 ? 12 : 0);
    const Tensor covariance = precision.inverse() + (0.5 * own.t().mm(own) / 60);
    const Tensor gaps = (features - statistics.means[label]).to(at::kDouble);
    return (gaps.mm(covariance.inverse()) * gaps).sum(1);
  };
  const Tensor logits = logits_of(head_of(statistics, {.ridge = {}, .own_share = 0.5}), features);
  for (const int64_t other : {1, 2}) {
    // Up to the bias and the temperature.
    const Tensor both =
        at::stack({logits.select(1, 0) - logits.select(1, other), distances(other) - distances(0)});
    EXPECT_GT(both.corrcoef()[0][1].item<double>(), 0.99999);
  }
}

TEST(Head, DoesNotDependOnTheOrderOfClasses) {
  const Statistics statistics = statistics_of({80, 3, 40, 1});
  const Tensor order = index_tensor({2, 0, 3, 1});
  const Tensor features = sample(0, 20, 1);
  const Head first = head_of(statistics);
  const Head second = head_of(statistics.select(order));
  EXPECT_TRUE(
      close(logits_of(second, features), logits_of(first, features).index_select(1, order)));
  EXPECT_TRUE(second.recalls.equal(first.recalls.index({order})));
}

TEST(Head, ReplayEstimatesAccuracyAndSetsTheConfidence) {
  const Head head = head_of(statistics_of({200, 200, 200, 200, 200, 200}));
  double accuracy = 0;
  double confidence = 0;
  for (int64_t label = 0; label < 6; ++label) {
    accuracy += recall(head, label) / 6;
    confidence +=
        logits_of(head, sample(label, 2000, 1)).softmax(1).amax(1).mean().item<double>() / 6;
  }
  EXPECT_LT(accuracy, 0.95);
  EXPECT_NEAR(head.recalls.mean().item<double>(), accuracy, 0.05);
  EXPECT_NEAR(confidence, accuracy, 0.05);
}

TEST(Head, RareClassesCostLargeOnesLittleAndStillCount) {
  const Head before = head_of(statistics_of({200, 200, 200}));
  const Statistics all = statistics_of({200, 200, 200, 10, 5, 1});
  const Head after = head_of(all);
  double loss = 0;
  for (int64_t label = 0; label < 3; ++label)
    loss += (recall(before, label) - recall(after, label)) / 3;
  EXPECT_LT(loss, 0.05);
  EXPECT_GT(recall(after, 3), recall(head_of(all, {.ridge = {}, .rare_cost = 0}), 3));
  EXPECT_GT(recall(after, 3), 0.1);
}

TEST(Head, ASmallClassLeavesTheOthersConfidence) {
  const auto confidence = [](const std::vector<int64_t>& counts) {
    const Tensor logits = logits_of(head_of(statistics_of(counts)), sample(0, 2000, 1));
    return logits.softmax(1).amax(1).mean().item<double>();
  };
  EXPECT_NEAR(confidence({100, 100, 100, 100, 100, 10}), confidence({100, 100, 100, 100, 100}),
              0.08);
}

TEST(Novelty, ABroadClassDoesNotSwallowForeignImages) {
  const auto on_sphere = [](int64_t label, double spread, int64_t count, std::uint64_t seed) {
    const Tensor points = Random(7).fork(label).normal({384}) +
                          (spread * Random(seed).fork(label).normal({count, 384}));
    return points / points.norm(2, 1, true);
  };
  for (const int64_t count : {1, 5, 100}) {
    std::vector<ClassPart> parts;
    for (const double spread : {0.6, 0.8, 1.5}) {
      parts.push_back(with_images(ClassPart::empty(384),
                                  on_sphere(std::ssize(parts), spread, count, 0), {},
                                  Secret::of("")));
    }
    const Novelty::Scorer score = head_of(Statistics::of(parts, 384)).novelty.scorer(at::kCPU);
    const auto flagged = [&](const Tensor& features) {
      return (score(features) > 1).sum().item<int64_t>();
    };
    EXPECT_LE(flagged(at::cat({on_sphere(0, 0.6, 100, 1), on_sphere(2, 1.5, 100, 1)})), 12)
        << count;
    EXPECT_GE(flagged(on_sphere(9, 0.6, 100, 1)), 95) << count;
  }
}

TEST(Correction, PutsAnImageRightAtLittleCostToTheRest) {
  const Engine engine;
  const Statistics statistics = statistics_of({200, 200, 200});
  const Solved before{statistics, head_of(statistics)};
  const Tensor candidates = sample(0, 500, 2);
  const Tensor wrong =
      candidates.index({logits_of(before.head, candidates).argmax(1) != 0}).slice(0, 0, 2);
  const Correction correction{wrong,
                              index_tensor({0, 0}),
                              [&](const Head& head) { return logits_of(head, wrong); },
                              {.ridge = {}, .replay_spread = 1},
                              engine};
  const Solved after = correction.apply(before, at::ones({2}, at::kBool));
  EXPECT_GT(correction.margins(after.head).min().item<double>(), 0);
  double cost = 0;
  for (int64_t label = 0; label < 3; ++label)
    cost += (recall(before.head, label) - recall(after.head, label)) / 3;
  EXPECT_LT(cost, 0.01);
}

}  // namespace
}  // namespace reverie::test
