#include "support/support.hpp"
#include "train/discriminant.hpp"
#include "train/statistics_update.hpp"

namespace reverie::test {
namespace {

using Spread = ClassStatistics::Spread;

void add(ClassStatistics& statistics, const Tensor& features, const Tensor& labels) {
  statistics.grow(std::max(statistics.counts.size(0), labels.max().item<int64_t>() + 1));
  const Engine engine;
  StatisticsUpdate update(statistics, labels.bincount({}, statistics.counts.size(0)), features[0],
                          engine);
  for (int64_t at = 0; at < labels.size(0); at += 7) {
    update.add(features.slice(0, at, at + 7), labels.slice(0, at, at + 7));
  }
  statistics = update.result();
}

ClassStatistics measured(const Tensor& features, const Tensor& labels, Spread spread) {
  ClassStatistics statistics = ClassStatistics::empty(features.size(1), spread);
  add(statistics, features, labels);
  return statistics;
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
  const Tensor logits = forward(discriminant(found, {}), features_);
  EXPECT_TRUE(
      close(logits.select(1, 0) - logits.select(1, 1), (distance(1) - distance(0)) / 2, 1e-3));
}

}  // namespace
}  // namespace reverie::test
