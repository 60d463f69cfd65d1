#include "ops/convolution.hpp"

#include <torch/csrc/autograd/autograd.h>

#include "nets/classifier.hpp"
#include "ops/spectral_norm.hpp"
#include "ops/token_kernels.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

using Function = std::function<Tensor(const std::vector<Tensor>&)>;

/// Compares two functions' results, and their gradients for every input.
void expect_twins(const Function& fused, const Function& plain, std::vector<Tensor> inputs,
                  double tolerance = 1e-4) {
  for (Tensor& input : inputs) input.requires_grad_();
  const auto results_of = [&](const Function& function) {
    const Tensor output = function(inputs).to(at::kFloat);
    std::vector<Tensor> all =
        torch::autograd::grad({(output * Random(9).normal(output.sizes())).sum()}, inputs);
    all.push_back(output);
    return all;
  };
  const std::vector<Tensor> found = results_of(fused);
  const std::vector<Tensor> wanted = results_of(plain);
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_TRUE(close(found[i], wanted[i], tolerance)) << i;
}

/// Apart from both twins, which are one function in a build without oneDNN 3.
Tensor convolve_by_definition(const Tensor& input, const Convolution& how) {
  const Tensor patches = at::im2col(input.to(at::kFloat), how.weight.sizes().slice(2), {1, 1},
                                    {how.padding, how.padding}, {how.stride, how.stride});
  Tensor sums = how.weight.flatten(1).matmul(patches);
  if (how.bias.defined()) sums = sums + how.bias.unsqueeze(1);
  const int64_t rows = ((input.size(2) + (2 * how.padding) - how.weight.size(2)) / how.stride) + 1;
  sums = sums.unflatten(2, {rows, -1});
  return how.gelu ? at::gelu(sums) : at::leaky_relu(sums, how.slope);
}

TEST(FusedConvolution, AndThePlainOneFollowTheDefinition) {
  for (const auto& [side, stride] : {std::pair(1, 1), {3, 1}, {3, 2}, {5, 1}}) {
    for (const at::ScalarType type : {at::kFloat, at::kBFloat16}) {
      const auto with = [&](auto convolve) -> Function {
        return [=](const auto& in) {
          return convolve(in[0].to(type), {.weight = in[1],
                                           .bias = in[2],
                                           .stride = stride,
                                           .padding = side / 2,
                                           .gelu = true});
        };
      };
      for (const auto convolve : {convolve_fused, convolve_plain}) {
        expect_twins(with(convolve), with(convolve_by_definition),
                     {Random(1).normal({2, 5, 7, 6}), Random(2).normal({19, 5, side, side}) / side,
                      Random(3).normal({19})},
                     type == at::kFloat ? 1e-4 : 5e-2);
      }
    }
  }
}

TEST(FusedConvolution, PackedWeightsAndActivationsServeAnyBatch) {
  Convolution how{.weight = Random(1).normal({8, 3, 3, 3}),
                  .padding = 1,
                  .packed = new_packed_weights(),
                  .slope = 0.1};
  for (const int64_t images : {1, 40, 1}) {
    const Tensor input = Random(images).normal({images, 3, 6, 6});
    EXPECT_TRUE(close(convolve_fused(input, how), convolve_by_definition(input, how), 1e-4));
    how.gelu = std::exchange(how.slope, 1) != 1;
  }
}

TEST(FusedConvolution, FoldsUpsamplingIn) {
  expect_twins([](const auto& in) { return convolve_fused(in[0], after_upsampling(in[1], {})); },
               [](const auto& in) {
                 return at::conv2d(at::upsample_nearest2d(in[0], {6, 8}), in[1], {}, 1, 1);
               },
               {Random(1).normal({2, 5, 3, 4}), Random(2).normal({7, 5, 3, 3})});
}

TEST(FusedSpectralNorm, EqualsThePlainOne) {
  for (const bool update : {false, true}) {
    const Tensor left = Random(1).normal({6});
    const Tensor other_left = left.clone();
    expect_twins([&](const auto& in) { return spectral_norm_fused(in[0], left, update); },
                 [&](const auto& in) { return spectral_norm_plain(in[0], other_left, update); },
                 {Random(2).normal({6, 5, 3, 3})});
    EXPECT_TRUE(close(left, other_left));
  }
}

TEST(FusedTokens, EqualThePlainOperations) {
  const Tensor wide = 5 * Random(1).normal({2, 3, 37});
  const Tensor narrow = (30 * Random(2).normal({2, 3, 37})).to(at::kBFloat16);
  const Tensor gain = Random(3).normal({37});
  EXPECT_TRUE(
      close(softmax_fused(narrow.clone(), 0.125), (narrow.to(at::kFloat) / 8).softmax(-1), 5e-3));
  EXPECT_TRUE(close(layer_norm_fused(wide, gain, -gain, 0.1),
                    at::layer_norm(wide, {37}, gain, -gain, 0.1), 5e-3));
  EXPECT_TRUE(close(add_fused(wide, narrow), wide + narrow));
}

TEST(FusedNetwork, LargeDenseLayersEqualPlainOnes) {
  const auto with = [](bool fused) -> Function {
    return [fused](const auto& in) {
      return forward(sequence(Linear{{in[1], in[2]}}), in[0], {Engine({.fused = fused})});
    };
  };
  expect_twins(
      with(true), with(false),
      {Random(1).normal({70, 300}), Random(2).normal({130, 300}), Random(3).normal({130})});
}

TEST(FusedNetwork, FoldingNormsChangesNoAnswer) {
  const Engine engine({.precision = "fp32"});
  Initializer initializer(Random(0));
  Classifier classifier = resnet({kSide, kSide, 1}, 2, initializer);
  for (const Slot& slot : classifier.slots())
    slot.tensor->add_(Random(0).fork(slot.name).uniform(slot.tensor->sizes()), 0.2);
  const Tensor input = to_input(pictures("a", 3));
  EXPECT_TRUE(close(forward(frozen(classifier.trunk), input, {engine}),
                    forward(classifier.trunk, input, {engine}), 1e-4));
}

}  // namespace
}  // namespace reverie::test
