#include "ops/int8_block.hpp"

#include "support/support.hpp"

namespace reverie::test {
namespace {

using Affine = BlockWeights::Affine;

constexpr int64_t kWidth = 96;

BlockWeights random_block() {
  const auto dense = [](const char* name, int64_t outputs, int64_t inputs) {
    Random random = Random(0).fork(name);
    return Affine{random.normal({outputs, inputs}) / std::sqrt(inputs),
                  random.fork("bias").normal({outputs}) / 4};
  };
  const auto norm = [](const char* name) {
    Random random = Random(0).fork(name);
    return Affine{random.uniform({kWidth}, -1, 2), random.fork("shift").normal({kWidth}) / 4};
  };
  return {norm("a"),
          dense("b", 3 * kWidth, kWidth),
          dense("c", kWidth, kWidth),
          norm("d"),
          dense("e", 200, kWidth),
          dense("f", kWidth, 200),
          1e-6,
          32};
}

Tensor plain(const BlockWeights& block, const Tensor& tokens) {
  const auto dense = [](const Affine& layer, const Tensor& x) {
    return at::linear(x, layer.weight, layer.bias);
  };
  const auto norm = [](const Affine& layer, const Tensor& x) {
    return at::layer_norm(x, {kWidth}, layer.weight, layer.bias, 1e-6);
  };
  const Tensor parts = dense(block.query_key_value, norm(block.attention_norm, tokens))
                           .unflatten(2, {3, -1, block.head_size})
                           .permute({2, 0, 3, 1, 4});
  const Tensor mixed = at::scaled_dot_product_attention(parts[0], parts[1], parts[2]);
  const Tensor x = tokens + dense(block.output, mixed.transpose(1, 2).flatten(2));
  return x + dense(block.down, at::gelu(dense(block.up, norm(block.mlp_norm, x))));
}

class FusedInt8Block : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_int8_blocks()) GTEST_SKIP() << "no int8 products";
  }

  double error_of(const Tensor& tokens) const {
    const Tensor wanted = plain(block_, tokens);
    return ((int8_block(block_)(tokens, tokens.size(1)) - wanted).norm() / (wanted - tokens).norm())
        .item<double>();
  }

  BlockWeights block_ = random_block();
};

TEST_F(FusedInt8Block, IsWithinAFewPercentOfThePlainOne) {
  for (const int64_t tokens : {1, 16, 101})
    EXPECT_LT(error_of(Random(1).normal({3, tokens, kWidth})), 0.03) << tokens;
  block_.is_first = true;
  EXPECT_LT(error_of(Random(1).normal({3, 50, kWidth})), 0.03);
}

TEST_F(FusedInt8Block, KeepsSmallSharesOfAttentionBesideALargeOne) {
  // The first token gets a thousand times the share of each of the thousand others.
  const Tensor pattern = 1 - (2 * (at::arange(kWidth) % 2).to(at::kFloat));
  Tensor tokens = pattern.repeat({1, 1001, 1});
  tokens[0][0].neg_();
  block_.attention_norm = {at::ones({kWidth}), at::zeros({kWidth})};
  const auto weights = block_.query_key_value.weight.chunk(3);
  weights[0].zero_();
  weights[1].copy_(pattern * (-std::log(1000) / 2 / kWidth / std::sqrt(block_.head_size)));
  block_.query_key_value.bias.chunk(3)[0].fill_(1);
  EXPECT_LT(error_of(tokens), 0.03);
}

// CMakeLists.txt reads oneDNN's log of this one too.
TEST_F(FusedInt8Block, WideWeightsServeAnyNumberOfRows) {
  block_.up = {block_.up.weight.repeat({8, 1}).slice(0, 0, 1536), at::zeros({1536})};
  block_.down.weight = Random(2).normal({kWidth, 1536}) / 40;
  for (const int64_t tokens : {1, 4, 30, 257})
    EXPECT_LT(error_of(Random(1).normal({1, tokens, kWidth})), 0.03) << tokens;
}

TEST_F(FusedInt8Block, AnImagesResultDependsOnNoOther) {
  const Tensor tokens = Random(1).normal({5, 37, kWidth});
  const BlockFunction run = int8_block(block_);
  EXPECT_TRUE(run(tokens, 37)[3].equal(run(tokens.slice(0, 3, 4), 37)[0]));
  EXPECT_TRUE(close(run(tokens, 1), run(tokens, 37).slice(1, 0, 1), 0.02));
}

}  // namespace
}  // namespace reverie::test
