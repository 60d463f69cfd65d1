#include <cmath>

#include "nets/classifier.hpp"
#include "support/support.hpp"
#include "train/importance.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"

namespace reverie::test {
namespace {

Learner after_two_tasks(const LearnerOptions& options, const Runtime& runtime = {}) {
  Learner learner(options, runtime);
  learner.learn(patterns({{"a", 40}, {"b", 30}, {"e", 30}}));
  learner.learn(patterns({{"c", 40}, {"d", 30}}));
  return learner;
}

TEST(Baselines, LossesEqualCalculationsByHand) {
  const Tensor logits =
      at::tensor({std::log(9.F), 0.F}).view({1, 2});  // 3 to 1 at a temperature of 2.
  EXPECT_NEAR(distillation_loss(at::zeros({1, 2}), logits, 2).item<double>(),
              (0.75 * std::log(1.5)) + (0.25 * std::log(0.5)), 1e-6);
  EXPECT_NEAR(confidence_loss(logits, 2).item<double>(), -std::log(0.75), 1e-6);
  EXPECT_NEAR(balance_loss(at::cat({logits, logits.flip(1)})).item<double>(), -std::log(2), 1e-6);
  // From N(0, 1) to N(1, 4).
  const NormObservation layer{{at::ones({3}), at::full({3}, 4.F)}, {at::zeros({3}), at::ones({3})}};
  EXPECT_NEAR(batch_norm_divergence({layer}).item<double>(), std::log(2) + (2.0 / 8) - 0.5, 1e-6);
  // Steps of 1 to the right, 3 down, and so 4 and 2 along the diagonals.
  EXPECT_NEAR(variation_loss(at::arange(9.F).view({1, 1, 3, 3})).item<double>(), 2.5, 1e-6);
}

TEST(Baselines, EveryLossTermChangesTheModel) {
  for (const std::string method : {"lwf", "lwm", "dfcil", "mfgr"}) {
    const Settings wide = {
        {"size", "32"}};  // At 16 the last map is one cell, with nothing to attend to.
    const NamedTensors usual = stored(after_two_tasks(tiny(method, 4, wide)));
    for (const OptionInfo& option : method_options(method)) {
      if (!option.name.starts_with("loss.") && !option.name.starts_with("distill.")) continue;
      const std::string part = option.name.starts_with("loss.")
                                   ? "generator.embeddings"
                                   : "classifier.trunk.4.main.2.weight";
      const Settings changed = {{"size", "32"}, {option.name, "777"}};
      EXPECT_FALSE(stored(after_two_tasks(tiny(method, 4, changed))).at(part).equal(usual.at(part)))
          << method << " " << option.name;
    }
  }
}

TEST(Baselines, MoreDistillationKeepsOldOutputsCloser) {
  const Dataset task = patterns({{"c", 30}, {"d", 30}});
  const auto drift = [&](const char* weight) {
    Learner learner(tiny(
        "lwf", 60, {{"backbone", "mlp"}, {"distill.weight", weight}, {"retrain.rate", "3e-3"}}));
    learner.learn(patterns({{"a", 30}, {"b", 30}}));
    const auto odds = [&] {
      return at::tensor(learner.probabilities(task)).view({60, -1}).slice(1, 0, 2).log().diff();
    };
    const Tensor before = odds();
    learner.learn(task);
    return (odds() - before).abs().mean().item<double>();
  };
  EXPECT_LT(drift("100"), drift("0") / 2);
}

TEST(Baselines, MasTakesTheSizeOfEachImagesOwnGradient) {
  const Engine engine;
  Linear layer{{at::tensor({2.F}).view({1, 1}), at::zeros({1})}};
  Importance importance;
  importance.cover(slots(layer, "layer"));
  std::vector<Probe> probes;
  const Tensor output = forward(sequence(layer), at::tensor({1.F, -3.F}).view({2, 1}),
                                {.engine = engine, .probes = &probes});
  importance.add_gradients(slots(layer, "layer"), probes, output.square().sum(), 0.5,
                           GradientSize::absolute);
  EXPECT_FLOAT_EQ(importance.of("layer.weight").item<float>(), (4 + 36) / 2.F);
  EXPECT_FLOAT_EQ(importance.of("layer.bias").item<float>(), (4 + 12) / 2.F);
}

TEST(Baselines, SisImportanceAddsUpToTheFallInTheLoss) {
  std::vector<double> losses;
  const Settings settings = {{"backbone", "mlp"},
                             {"classifier.rate", "1e-4"},
                             {"classifier.batch", "60"},
                             {"consolidation.damping", "1e6"}};
  Learner learner(tiny("si", 300, settings), {.on_progress = [&](const Progress& now) {
                    losses.push_back(now.loss.value_or(-1));
                  }});
  learner.learn(patterns({{"a", 30}, {"b", 30}}));
  std::erase(losses, -1);
  double total = 0;
  for (const auto& [name, tensor] : stored(learner))
    total += name.starts_with("importance") ? 1e6 * tensor.sum().item<double>() : 0;
  EXPECT_NEAR(total / (losses.front() - losses.back()), 1.1, 0.15);
}

TEST(Baselines, OnlyThoseKnownToForgetWarn) {
  for (const auto& [method, warns] :
       {std::pair("naive", true), {"si", true}, {"dfcil", false}, {"analytic", false}}) {
    std::string said;
    after_two_tasks(tiny(method), {.on_warning = [&](const std::string& text) { said += text; }});
    EXPECT_EQ(static_cast<bool>(contains(said, "known to forget")), warns) << method;
  }
}

TEST(Baselines, ReferencesKeepImagesAndOnlyWhereAllowed) {
  for (const auto& [method, kept] : {std::pair("rehearsal", 100), {"joint", 170}}) {
    EXPECT_TRUE(fails_with("keeps images", [&] { const Learner learner(tiny(method)); }));
    const Learner learner = after_two_tasks(
        tiny(method, 150, {{"backbone", "mlp"}, {"retrain.rate", "3e-3"}}), {.keep_images = true});
    EXPECT_EQ(stored(learner).at("images.labels").numel(), kept);
    EXPECT_GE(learner.evaluate(patterns({{"a", 9}, {"b", 9}, {"c", 9}, {"d", 9}}, 1)).accuracy,
              0.95);
  }
}

}  // namespace
}  // namespace reverie::test
