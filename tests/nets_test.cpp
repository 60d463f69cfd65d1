#include "nets/classifier.hpp"
#include "nets/generator.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

int64_t trainable_values(const Slots& all) {
  int64_t count = 0;
  for (const Slot& slot : all) count += slot.trainable ? slot.tensor->numel() : 0;
  return count;
}

Engine exact() {
  return Engine({.precision = "fp32"});
}

TEST(Nets, PaperWidthsHaveThePaperSizes) {
  Initializer initializer(Random(0));
  Classifier classifier = resnet({32, 32, 1}, 32, initializer);
  Generator generator = Generator::biggan({32, 32, 1}, 32, initializer);
  classifier.grow(10, initializer);
  generator.grow(10, initializer);
  EXPECT_NEAR(trainable_values(classifier.slots()), 1.75e6, 0.01e6);
  EXPECT_NEAR(trainable_values(generator.slots()), 0.93e6, 0.01e6);
}

TEST(Nets, GeneratorDrawsEachSizeInGreyAndColour) {
  for (const ImageShape shape : {ImageShape{16, 16, 1}, {32, 32, 3}, {64, 64, 3}}) {
    Initializer initializer(Random(0));
    Generator generator = Generator::biggan(shape, 2, initializer);
    generator.grow(2, initializer);
    const Tensor images = generator.sample(index_tensor({0, 1, 1}), 0.9, Random(1), Engine());
    EXPECT_EQ(images.sizes().vec(),
              (std::vector<int64_t>{3, shape.height, shape.width, shape.channels}));
  }
}

TEST(Nets, SpectralNormDividesByTheLargestSingularValue) {
  Linear layer = Initializer(Random(0)).spectral_linear(5, 7);
  layer.weight = Random(1).normal({7, 5});
  for (int step = 0; step < 200; ++step)
    forward(sequence(layer), at::eye(5), {Engine(), Mode::training});
  const Tensor largest = at::linalg_svdvals(layer.weight)[0];
  EXPECT_TRUE(
      close(forward(sequence(layer), at::eye(5), {Engine()}), layer.weight.t() / largest, 1e-4));
}

TEST(Nets, ConditionalNormScalesAndShiftsEachImage) {
  const ConditionalNorm layer{
      Initializer::batch_norm(1), {{at::full({1, 1}, 2.F)}}, {{at::full({1, 1}, 5.F)}}};
  const Tensor x = at::tensor({1.F, 3.F}).view({2, 1, 1, 1});  // Normalises to -1 and 1.
  const Tensor condition = at::tensor({1.F, 2.F}).view({2, 1});
  const Tensor y = forward(sequence(layer), x, {exact(), Mode::training, {}, {condition}});
  EXPECT_TRUE(close(y.flatten(), at::tensor({(-1 * 3) + 5, (1 * 5) + 10}), 1e-4));
}

TEST(Nets, SelfAttentionMixesPooledValuesBySoftmax) {
  const Conv same{{at::ones({1, 1, 1, 1})}};
  const Tensor x = at::tensor({0.F, 1.F, 0.F, 2.F, 0.F, 0.F, 0.F, 0.F}).view({1, 1, 2, 4});
  const Tensor y =
      forward(sequence(SelfAttention{same, same, same, same, at::full({1}, 0.5F)}), x, {exact()});
  // The keys and values pool to 1 and 2, so a query q attends to 1 + sigmoid(q).
  EXPECT_TRUE(close(y, x + (0.5 * (1 + x.sigmoid()))));
}

TEST(Nets, OnlyTrainingMovesTheRunningMoments) {
  const BatchNorm layer = Initializer::batch_norm(1);
  const Tensor x = at::tensor({8.F, 12.F}).view({2, 1, 1, 1});
  forward(sequence(layer), x, {exact(), Mode::inference});
  forward(sequence(layer), x, {exact(), Mode::frozen_norms});
  EXPECT_EQ(layer.running.mean.item<float>(), 0);
  forward(sequence(layer), x, {exact(), Mode::training});
  EXPECT_FLOAT_EQ(layer.running.mean.item<float>(), 1);
  EXPECT_FLOAT_EQ(layer.running.variance.item<float>(), 1.3);
}

TEST(Nets, FusedAndBf16PathsAgreeWithThePlainOne) {
  const auto logits = [](const Runtime& runtime) {
    Initializer initializer(Random(0));
    Generator generator = Generator::biggan({32, 32, 3}, 4, initializer);
    Classifier classifier = resnet({32, 32, 3}, 4, initializer);
    generator.grow(2, initializer);
    classifier.grow(2, initializer);
    const Engine engine(runtime);
    const Tensor noise = Random(1).normal({4, generator.noise_size()});
    const Tensor images =
        generator.generate(index_tensor({0, 1, 0, 1}), noise, engine, Mode::training);
    return classifier.logits(images, {engine, Mode::training});
  };
  const Tensor plain = logits({.precision = "fp32", .fused = false});
  EXPECT_TRUE(close(logits({.precision = "fp32"}), plain, 1e-4));
  EXPECT_TRUE(close(logits({.precision = "bf16"}), plain, 5e-2));
}

TEST(Nets, PixelsSurviveTheRoundTrip) {
  const Tensor pixels = at::arange(256, at::kByte).view({1, 16, 16, 1});
  EXPECT_TRUE(to_pixels(to_input(pixels)).equal(pixels));
  EXPECT_EQ(to_input(pixels).min().item<float>(), -1);
}

}  // namespace
}  // namespace reverie::test
