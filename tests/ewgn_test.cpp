#include <torch/csrc/autograd/autograd.h>

#include "nets/classifier.hpp"
#include "ops/simd.hpp"
#include "support/support.hpp"
#include "train/consolidation.hpp"
#include "train/weight_fisher.hpp"

namespace reverie::test {
namespace {

class FusedGeneratedLinear : public testing::TestWithParam<WeightActivation> {
 protected:
  static std::vector<Tensor> inputs(int64_t images, int64_t codes, int64_t in, int64_t out) {
    return {Random(1).normal({images, codes}), Random(2).normal({out, codes, in}) / 2,
            Random(3).normal({images, in})};
  }

  static Tensor score(const Tensor& output) {
    return (output * Random(4).normal(output.sizes())).sum();
  }
};

TEST_P(FusedGeneratedLinear, MatchesItsPlainTwinAtOddSizes) {
  for (const auto& [images, codes, in, out] : std::vector<std::array<int64_t, 4>>{
           {1, 1, 1, 1}, {3, 5, 17, 7}, {33, 33, 785, 3}, {70, 2, 15, 129}}) {
    std::vector<std::vector<Tensor>> results;
    for (const auto layer : {generated_linear_plain, generated_linear_fused}) {
      const std::vector<Tensor> given = inputs(images, codes, in, out);
      for (const Tensor& each : given) each.requires_grad_();
      const Tensor output = layer(given[0], given[1], given[2], GetParam());
      results.push_back(torch::autograd::grad({score(output)}, given));
      results.back().push_back(output);
    }
    for (std::size_t i = 0; i < 4; ++i) {
      EXPECT_TRUE(close(results[1][i], results[0][i])) << images << " " << i;
    }
  }
}

TEST_P(FusedGeneratedLinear, GradientsAreNumericallyRight) {
  EXPECT_TRUE(gradients_match(
      [](const auto& in) { return score(generated_linear_fused(in[0], in[1], in[2], GetParam())); },
      inputs(34, 3, 5, 2)));
}

INSTANTIATE_TEST_SUITE_P(Activations, FusedGeneratedLinear,
                         testing::Values(WeightActivation::gaussian, WeightActivation::sigmoid,
                                         WeightActivation::tanh));

TEST(FusedGeneratedLinearByHand, AppliesGaussianWeights) {
  const Tensor generator = at::tensor({0.F, 0.5F, 500.F}).view({1, 1, 3});  // z is 0, 1 and 1000.
  const Tensor y =
      generated_linear_fused(at::full({1, 1}, 2.F), generator,
                             at::tensor({3.F, 5.F, 7.F}).view({1, 3}), WeightActivation::gaussian);
  EXPECT_NEAR(y.item<double>(), 3 + (5 * std::exp(-1.0)), 1e-6);
}

TEST(Simd, ExpIsAccurate) {
  for (int step = -4000; step <= 4000; ++step) {
    const float x = static_cast<float>(step) * 0.0149F;
    ASSERT_NEAR(simd::exp(x) / std::exp(static_cast<double>(x)), 1, 1e-6) << x;
  }
}

/// Expects `importance` to be the sum of the squared gradients of objective(0) to objective(count -
/// 1).
void expect_squared_gradients(Importance& importance, const Slots& all, int64_t count,
                              const std::function<Tensor(int64_t)>& objective,
                              double tolerance = 1e-3) {
  for (const Slot& slot : all) {
    if (!slot.trainable) continue;
    slot.tensor->requires_grad_();
    Tensor wanted = at::zeros_like(*slot.tensor);
    for (int64_t i = 0; i < count; ++i) {
      wanted += torch::autograd::grad({objective(i)}, {*slot.tensor})[0].square();
    }
    slot.tensor->requires_grad_(false);
    const Tensor scale = wanted.max();
    EXPECT_TRUE(close(importance.of(slot.name) / scale, wanted / scale, tolerance)) << slot.name;
  }
}

TEST(Importance, IsPerImageForEveryBackbone) {
  const Engine engine({.precision = "fp32"});
  Initializer initializer(Random(0));
  const ImageShape shape{kSide, kSide, 1};
  const Tensor input = to_input(at::cat({pictures("a", 2), pictures("b", 1)}));
  for (Classifier net :
       {mlp(shape, 5, initializer), cnn(shape, initializer), resnet(shape, 2, initializer)}) {
    net.grow(3, initializer);
    Importance importance;
    importance.cover(net.slots());
    std::vector<Probe> probes;
    const Tensor logits = net.logits(input, {.engine = engine, .probes = &probes});
    importance.add_gradients(net.slots(), probes, logits.log_softmax(1).select(1, 0).sum(), 1);
    expect_squared_gradients(importance, net.slots(), 3, [&](int64_t i) {
      return net.logits(input.slice(0, i, i + 1), {engine}).log_softmax(1)[0][0];
    });
  }
}

TEST(Importance, FisherIsTheExpectationOverTheModelsLabels) {
  const Tensor probabilities = at::tensor({0.1F, 0.2F, 0.7F});
  const Tensor logits = probabilities.log().repeat({20000, 1}).requires_grad_();
  fisher_objective(logits, Random(0)).backward();
  EXPECT_TRUE(close(logits.grad().square().mean(0), probabilities * (1 - probabilities), 0.01));
}

TEST(Importance, OfGeneratedWeightsIsThePapersClippedFisher) {
  constexpr double kClip = 0.3;  // Wide, so that many weights are clipped.
  const Engine engine;
  Initializer initializer(Random(0));
  auto net =
      WeightGenerator::make({kSide, kSide, 1}, 3, 4, WeightActivation::gaussian, initializer);
  net.grow(2, initializer);
  const Tensor images = at::cat({pictures("a", 2), pictures("b", 1)});
  Importance importance;
  importance.cover(net.slots());
  add_weight_fisher(importance, net, images, kClip, 1, engine);
  expect_squared_gradients(importance, net.slots(), 3, [&](int64_t i) {
    const Tensor code = net.code(images.slice(0, i, i + 1), {engine});
    const Tensor z =
        at::cat({code.matmul(net.hidden).flatten(), code.matmul(net.output).flatten()});
    return (-z * z).exp().clamp(kClip, 1 - kClip).log().sum();
  });
}

TEST(Consolidation, ALargerStrengthGivesLessDrift) {
  for (const std::string method : {"ewc", "si", "mas", "ewgn"}) {
    std::vector<double> drifts;
    for (const char* strength : {"1e-9", method == "ewc" ? "1e3" : "1e-2", "1e9"}) {
      Settings settings = {{"consolidation.strength", strength}};
      if (method != "ewgn") settings["backbone"] = "mlp";
      Learner learner(tiny(method, 40, settings));
      learner.learn(patterns({{"a", 20}, {"b", 20}}));
      const std::string name = method != "ewgn" ? "classifier.trunk.2.weight" : "generator.hidden";
      const Tensor before = stored(learner).at(name);
      learner.learn(patterns({{"c", 20}, {"d", 20}}));
      drifts.push_back((stored(learner).at(name) - before).norm().item<double>());
    }
    EXPECT_GT(drifts[0], drifts[1]) << method;
    EXPECT_GT(drifts[1], drifts[2]) << method;
  }
}

TEST(Consolidation, ChoosesTheStrengthThatJustMeetsThePlasticity) {
  // The old task wants 0 and the new one 1, and the weight itself stands for the accuracy.
  for (const double plasticity : {0.5, 0.9}) {
    for (const double weight_of_old : {1e-4, 1e4}) {
      Tensor weight = at::zeros({1});
      const Slots state = {{"weight", &weight, true}};
      Importance importance;
      importance.cover(state);
      importance.of("weight").fill_(weight_of_old);
      const auto step = [&](const Step&) {
        return StepResult{(weight - 1).square().sum(), weight.detach().sum()};
      };
      train_consolidated({"fit", {.steps = 2000, .rate = 0.03}, 1, state, step}, importance,
                         {.plasticity = plasticity}, Random(0), Engine());
      EXPECT_NEAR(weight.item<double>(), plasticity, 0.02);
    }
  }
}

TEST(Ewgn, ASmallFirstTaskLeavesNoPicture) {
  Learner learner(tiny("wgn"));
  learner.learn(patterns({{"a", 99}}));
  const Tensor brightness = stored(learner).at("generator.brightness");
  EXPECT_TRUE(brightness.max().equal(brightness.min()));
}

TEST(EwgnPlus, ATaskDisturbsNoOther) {
  Learner learner(tiny("ewgn-plus", 100));
  learner.learn(patterns({{"a", 40}, {"b", 40}}));
  const NamedTensors before = stored(learner);
  learner.learn(patterns({{"c", 40}, {"a", 5}}));
  learner.learn(patterns({{"d", 1}}));
  const NamedTensors after = stored(learner);
  for (const auto& [name, tensor] : before) EXPECT_TRUE(after.at(name).equal(tensor)) << name;
  EXPECT_EQ(learner.evaluate(patterns({{"a", 20}, {"b", 20}, {"c", 20}, {"d", 20}}, 1)).accuracy,
            1);
}

TEST(EwgnPlus, GateIsAGaussianDensity) {
  const GaussianMixture gate{at::full({1, 1}, 0.5F), at::tensor({0.F, 1.F}).view({2, 1})};
  // A deviation of 2, and means of 0 and 2.
  EXPECT_NEAR(forward(sequence(gate), at::full({1, 1}, 4.F), {Engine()}).item<double>(),
              std::log((std::exp(-2.0) + std::exp(-0.5)) / 2), 1e-6);
}

}  // namespace
}  // namespace reverie::test
