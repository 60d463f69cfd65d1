#include "ops/resample.hpp"

#include "support/support.hpp"

namespace reverie::test {
namespace {

TEST(FusedResample, MatchesItsPlainTwins) {
  for (const int64_t channels : {1, 7, 24, 64}) {
    for (const auto& [type, tolerance] : {std::pair(at::kFloat, 1e-6), {at::kBFloat16, 1e-2}}) {
      const Tensor x = Random(0).normal({33, channels, 6, 10}).to(type);
      EXPECT_TRUE(close(average_pool_fused(x), at::avg_pool2d(x, 2), tolerance));
      EXPECT_TRUE(upsample_fused(x).equal(at::upsample_nearest2d(x, {12, 20})));
    }
  }
}

TEST(FusedResample, GradientsAreNumericallyRight) {
  for (const auto resample : {average_pool_fused, upsample_fused}) {
    const auto score = [&](const std::vector<Tensor>& in) {
      const Tensor output = resample(in[0]);
      return (output * Random(1).normal(output.sizes())).sum();
    };
    EXPECT_TRUE(gradients_match(score, {Random(0).normal({2, 8, 2, 4})}));
  }
}

}  // namespace
}  // namespace reverie::test
