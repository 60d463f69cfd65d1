#include "support/support.hpp"
#include "train/discriminant.hpp"
#include "train/statistics_update.hpp"

namespace reverie::test {
namespace {

using Spread = ClassStatistics::Spread;

void add(ClassStatistics& statistics, const Tensor& features, const Tensor& labels,
         int64_t batch = 7) {
  statistics.grow(std::max(statistics.counts.size(0), labels.max().item<int64_t>() + 1));
  const Engine engine;
  StatisticsUpdate update(statistics, labels.bincount({}, statistics.counts.size(0)), features[0],
                          engine);
  for (int64_t at = 0; at < labels.size(0); at += batch) {
    update.add(features.slice(0, at, at + batch), labels.slice(0, at, at + batch));
  }
  statistics = update.result();
}

ClassStatistics measured(const Tensor& features, const Tensor& labels, Spread spread) {
  ClassStatistics statistics = ClassStatistics::empty(features.size(1), spread);
  add(statistics, features, labels);
  return statistics;
}

ClassStatistics with_directions(const Tensor& features, const Tensor& labels, int64_t count) {
  ClassStatistics statistics =
      ClassStatistics::empty(features.size(1), Spread::shared_scatter, count);
  add(statistics, features, labels, /*batch=*/labels.size(0));
  return statistics;
}

Tensor covariance_along_directions(const ClassStatistics& statistics, int64_t label) {
  const Tensor rows = statistics.directions[label].to(at::kFloat);
  return rows.t().mm(rows);
}

class Statistics : public testing::Test {
 protected:
  const Tensor labels_ = at::cat({at::zeros({50}, at::kLong), at::ones({10}, at::kLong)});
  const Tensor features_ = (Random(1).normal({60, 3}) + 100 + (4 * labels_.unsqueeze(1)));
  const Tensor first_ = features_.slice(0, 0, 50);
  const Tensor second_ = features_.slice(0, 50);
};

TEST_F(Statistics, WeighEachClassEqually) {
  const ClassStatistics found = measured(features_, labels_, Spread::shared_scatter);
  EXPECT_TRUE(found.counts.equal(index_tensor({50, 10})));
  EXPECT_TRUE(close(found.means, at::stack({first_.mean(0), second_.mean(0)})));
  EXPECT_TRUE(close(found.scatter(), first_.t().cov(0) + second_.t().cov(0), 1e-4));
}

TEST_F(Statistics, VariancesAreExactWhenAClassReturns) {
  ClassStatistics found =
      measured(features_.slice(0, 20), labels_.slice(0, 20), Spread::variance_per_class);
  add(found, features_.slice(0, 0, 20), labels_.slice(0, 0, 20));
  EXPECT_TRUE(close(found.means[0], first_.mean(0)));
  EXPECT_TRUE(
      close(found.variances, at::stack({first_.var(0, false), second_.var(0, false)}), 1e-4));
}

TEST_F(Statistics, ScatterIsExactWhenTheOnlyClassReturns) {
  ClassStatistics found = measured(first_, labels_.slice(0, 0, 50), Spread::shared_scatter);
  add(found, second_, labels_.slice(0, 0, 10));
  EXPECT_TRUE(close(found.scatter(), features_.t().cov(0), 1e-4));
}

TEST_F(Statistics, DiscriminantIsMahalanobisWithEqualPriors) {
  const ClassStatistics found = measured(features_, labels_, Spread::shared_scatter);
  const Tensor precision = (found.scatter() / 2).inverse();
  const auto distance = [&](int64_t label) {
    const Tensor gap = features_ - found.means[label];
    return (gap.mm(precision) * gap).sum(1);
  };
  const Tensor logits = forward(discriminant(found, {}).linear, features_);
  EXPECT_TRUE(
      close(logits.select(1, 0) - logits.select(1, 1), (distance(1) - distance(0)) / 2, 1e-3));
}

TEST_F(Statistics, DirectionsAreEachClassesPrincipalOnes) {
  const ClassStatistics found = with_directions(features_, labels_, 2);
  for (const auto& [label, own] : {std::pair(0, first_), std::pair(1, second_)}) {
    const auto [variances, axes] = at::linalg_eigh(own.t().cov(0));
    const Tensor strongest = (axes * variances.sqrt()).slice(1, 1);
    EXPECT_TRUE(
        close(covariance_along_directions(found, label), strongest.mm(strongest.t()), 5e-3));
  }
}

TEST_F(Statistics, DirectionsFollowAClassThatReturnsOrIsJoined) {
  ClassStatistics returned = with_directions(first_, labels_.slice(0, 0, 50), 3);
  add(returned, second_, labels_.slice(0, 0, 10), /*batch=*/10);
  EXPECT_TRUE(close(covariance_along_directions(returned, 0),
                    ((5 * first_.t().cov(0)) + second_.t().cov(0)) / 6, 5e-3));
  ClassStatistics joined = with_directions(features_, labels_, 3);
  joined.regroup({{0, 1}});
  EXPECT_TRUE(close(covariance_along_directions(joined, 0), features_.t().cov(0), 1e-2));
}

TEST_F(Statistics, DirectionsGiveEachClassItsOwnGaussian) {
  const ClassStatistics found = with_directions(features_, labels_, 2);
  const auto log_density = [&](int64_t label) {
    const Tensor covariance =
        (found.scatter() / 2) + (0.7 * covariance_along_directions(found, label));
    const Tensor gap = features_ - found.means[label];
    return ((gap.mm(covariance.inverse()) * gap).sum(1) + covariance.logdet()) / -2;
  };
  const Tensor logits =
      forward(sequence(discriminant(found, {.own_share = 0.7}).layer()), features_, {Engine()});
  EXPECT_TRUE(
      close(logits.select(1, 0) - logits.select(1, 1), log_density(0) - log_density(1), 2e-2));
}

}  // namespace
}  // namespace reverie::test
