// The DFGR paper's equations, against values worked out by hand.

#include <cmath>

#include "ops/elastic_pull.hpp"
#include "support/support.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"
#include "train/replay.hpp"

namespace reverie::test {
namespace {

Tensor values(at::ArrayRef<float> list) {
  return at::tensor(list);
}

/// Logits whose probabilities are (1/4, 3/4) and (4/5, 1/5).
Tensor two_rows() {
  return values({1, 3, 4, 1}).log().view({2, 2});
}

TEST(Equations, One_CrossEntropy) {
  EXPECT_TRUE(close(cross_entropies(two_rows(), index_tensor({1, 1})),
                    at::tensor({std::log(4.0 / 3), std::log(5.0)})));
}

TEST(Equations, TwoAndThree_MomentDistances) {
  const NormObservation first{{values({3, 4}), values({6, 13})}, {values({0, 0}), values({1, 1})}};
  const NormObservation second{{values({1}), values({2})}, {values({-1}), values({2.5})}};
  EXPECT_FLOAT_EQ(moment_distance(first.batch, first.running).item<float>(), 5 + 13);
  EXPECT_FLOAT_EQ(batch_norm_loss({first, second}).item<float>(), 5 + 13 + 2 + 0.5);
}

TEST(Equations, FourAndFive_MergedMoments) {
  const Moments classes{values({1, 9, 5}).view({3, 1}), values({2, 9, 4}).view({3, 1})};
  const Moments merged = merge_moments(classes, index_tensor({0, 2, 0, 0}));
  EXPECT_FLOAT_EQ(merged.mean.item<float>(), ((3 * 1) + 5) / 4.0);
  EXPECT_FLOAT_EQ(merged.variance.item<float>(), (((3 * (2 + 1)) + (4 + 25)) / 4.0) - (2 * 2));
}

TEST(Equations, Six_Diversity) {
  const double forward = (0.25 * std::log(0.25 / 0.8)) + (0.75 * std::log(0.75 / 0.2));
  const double backward = (0.8 * std::log(0.8 / 0.25)) + (0.2 * std::log(0.2 / 0.75));
  // Each half of the batch is one image six times, so any sample of the halves gives this.
  const Tensor batch = two_rows().repeat_interleave(6, 0).view({12, 1, 1, 2});
  EXPECT_NEAR(diversity_loss(batch, Random(0)).item<double>(), -(forward + backward) / 2, 1e-6);
}

TEST(Equations, Six_TakesTwoThirdsOfEachHalf) {
  const Tensor batch = Random(0).normal({12, 1, 2, 2}).requires_grad_();
  diversity_loss(batch, Random(1)).backward();
  const Tensor used = batch.grad().flatten(1).ne(0).any(1).view({2, 6}).sum(1);
  EXPECT_TRUE(used.equal(index_tensor({4, 4})));
}

TEST(Equations, Seven_Smoothing) {
  const Tensor dot = values({0, 0, 0, 0, 1, 0, 0, 0, 0}).view({1, 1, 3, 3});
  // Along one axis the dot keeps `centre`; reflection gives each edge `side` twice.
  const double centre = 1 / (1 + (2 * std::exp(-0.25)));
  const double edge = 1 - centre;
  const double wanted = std::pow(1 - (centre * centre), 2) + (4 * std::pow(edge * centre, 2)) +
                        (4 * std::pow(edge, 4));
  EXPECT_NEAR(smoothing_loss(dot).item<double>(), wanted / 9, 1e-6);
}

TEST(Equations, EightAndEleven_TotalGeneratorLoss) {
  const GeneratorLosses<Tensor> terms{values({1}), values({10}), values({100}), values({1000}),
                                      values({10000})};
  EXPECT_FLOAT_EQ(total_loss(terms, {1, 2, 3, 4, 5}).item<float>(), 54321);
  EXPECT_FLOAT_EQ(total_loss(terms, {0, 0, 1, 1, 1}).item<float>(), 11100);
}

TEST(Equations, Nine_Focal) {
  const double wanted = ((0.25 * 0.25 * std::log(4.0 / 3)) + (0.8 * 0.8 * std::log(5.0))) / 2;
  EXPECT_NEAR(focal_loss(two_rows(), index_tensor({1, 1}), 2).item<double>(), wanted, 1e-6);
  EXPECT_NEAR(focal_loss(two_rows(), index_tensor({1, 1}), 0).item<double>(),
              std::log(20.0 / 3) / 2, 1e-6);
}

TEST(Equations, Ten_MixRatio) {
  EXPECT_FLOAT_EQ(mixed_loss(values({10}), values({1}), 6, 10).item<float>(), 4.6);
}

TEST(Equations, BalancedSoftmax) {
  // Counts of 3 and 1 turn the odds into 3 : 3 and 12 : 1.
  const Tensor loss = balanced_softmax_loss(two_rows(), index_tensor({1, 1}), index_tensor({3, 1}));
  EXPECT_NEAR(loss.item<double>(), std::log(2.0 * 13) / 2, 1e-6);
}

TEST(Equations, ReplayAdjustment) {
  ReplayAdjustment adjustment(3, at::kCPU);
  adjustment.observe(values({0.5, 1.5, 2, 6}), index_tensor({0, 0, 1, 2}));
  adjustment.adjust();
  EXPECT_TRUE(close(adjustment.probabilities(), values({4, 5, 9}) / 18));
}

TEST(Frechet, MatchesTheClosedFormForDiagonalCovariances) {
  const Tensor cross = values({1, 1, 1, -1, -1, 1, -1, -1}).view({4, 2});
  const auto wanted = LowRankGaussian::fit((cross * values({3, 1})) + values({1, 2}), 2);
  // |mean|^2 plus the squared differences of the deviations.
  EXPECT_NEAR(frechet_distance(cross * values({1, 2}), wanted).item<double>(), 5 + 4 + 1, 1e-4);
}

TEST(Losses, EachHasTheRightGradient) {
  const Tensor images = Random(1).normal({6, 2, 3, 3});
  const Tensor logits = Random(2).normal({4, 3});
  const Tensor labels = index_tensor({0, 2, 1, 2});
  const auto wanted = LowRankGaussian::fit(Random(3).normal({30, 18}).to(at::kDouble), 8);
  EXPECT_TRUE(gradients_match([](auto& in) { return smoothing_loss(in[0]); }, {images}));
  EXPECT_TRUE(gradients_match([](auto& in) { return diversity_loss(in[0], Random(0)); }, {images}));
  EXPECT_TRUE(gradients_match([&](auto& in) { return focal_loss(in[0], labels, 2); }, {logits}));
  EXPECT_TRUE(gradients_match([&](auto& in) { return frechet_distance(in[0].flatten(1), wanted); },
                              {images}));
}

TEST(FusedElasticPull, IsThePenaltysGradientInAnyLayout) {
  const Tensor value = Random(0).normal({301, 250}).requires_grad_();
  const Tensor anchor = Random(1).normal({301, 250});
  const Tensor importance = Random(2).uniform({301, 250});
  (1.5 * importance * (value - anchor).square()).sum().backward();
  for (const auto add_pull : {add_pull_plain, add_pull_fused}) {
    for (const Tensor& gradient : {at::ones({301, 250}), at::ones({250, 301}).t()}) {
      add_pull(gradient, {value.detach(), anchor, importance, at::full({}, 3.0F)});
      EXPECT_TRUE(close(gradient, value.grad() + 1, 1e-6));
    }
  }
}

}  // namespace
}  // namespace reverie::test
