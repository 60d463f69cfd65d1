#include "ops/normalize.hpp"

#include "support/support.hpp"

namespace reverie::test {
namespace {

struct Case {
  bool conditional;
  bool fixed;
  bool measure;
};

class FusedNormalize : public testing::TestWithParam<Case> {
 protected:
  static std::vector<Tensor> inputs(const std::vector<int64_t>& shape) {
    std::vector<int64_t> each = {shape[1]};
    if (GetParam().conditional) each.insert(each.begin(), shape[0]);
    return {Random(1).normal(shape) + 0.5, Random(2).normal(each), Random(3).normal(each)};
  }

  /// A number that depends on every output.
  static Tensor score(decltype(normalize_plain) normalize, const std::vector<Tensor>& in) {
    Normalization how{in[1], in[2], std::nullopt, GetParam().measure, 0.2};
    const int64_t channels = in[0].size(1);
    const auto random = [&](std::uint64_t seed, at::IntArrayRef shape) {
      return Random(seed).uniform(shape, 0.5, 2).to(in[1].dtype());
    };
    if (GetParam().fixed) how.fixed = Moments{random(4, {channels}), random(5, {channels})};
    const auto [output, batch] = normalize(in[0], how);
    const Tensor total = (output * (random(6, output.sizes()) - 1)).sum();
    if (!GetParam().measure) return total;
    return total + batch.mean.dot(random(7, {channels})) +
           batch.variance.dot(random(8, {channels}));
  }
};

TEST_P(FusedNormalize, GradientsAreNumericallyRight) {
  EXPECT_TRUE(gradients_match([](const auto& in) { return score(normalize_fused, in); },
                              inputs({3, 5, 2, 3})));
}

TEST_P(FusedNormalize, MatchesItsPlainTwin) {
  const std::vector<std::vector<int64_t>> shapes = {
      {1, 1, 3, 3}, {5, 7, 3, 5}, {33, 8, 32, 32}, {2, 300, 2, 2}};
  for (const auto& shape : shapes) {
    for (const auto& [type, tolerance] : {std::pair(at::kFloat, 1e-3), {at::kBFloat16, 2e-2}}) {
      std::vector<std::vector<Tensor>> results;
      for (const auto normalize : {normalize_plain, normalize_fused}) {
        std::vector<Tensor> in = inputs(shape);
        in[0] = in[0].to(type);
        for (const Tensor& each : in) each.requires_grad_();
        const Tensor total = score(normalize, in);
        total.backward();
        results.push_back({total, in[0].grad(), in[1].grad(), in[2].grad()});
      }
      for (std::size_t i = 0; i < 4; ++i) {
        EXPECT_TRUE(close(results[1][i], results[0][i], tolerance)) << type << " " << i;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Modes, FusedNormalize,
                         testing::Values(Case{false, false, false}, Case{false, false, true},
                                         Case{true, false, true}, Case{false, true, false},
                                         Case{false, true, true}, Case{true, true, false}));

TEST(PlainNormalize, IsBatchNorm) {
  const Tensor x = Random(1).normal({4, 3, 5, 5});
  const Tensor gain = Random(2).normal({3});
  const Tensor shift = Random(3).normal({3});
  const Tensor wanted = at::batch_norm(x, gain, shift, {}, {}, true, 0.1, kNormEpsilon, false);
  EXPECT_TRUE(close(normalize_plain(x, {gain, shift}).output, wanted));
}

}  // namespace
}  // namespace reverie::test
