#include "audit/rebuilding.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "train/symmetric.hpp"

namespace reverie {
namespace {

constexpr double kShrinkage = 2e-3;
constexpr int64_t kPixelsAtOnce = 40'000;
constexpr int64_t kLeastImages = 4;
constexpr int64_t kMostImages = 32;
constexpr int64_t kSteps = 300;

Tensor roughness(const Tensor& input) {
  return (input.diff(1, 2).abs().mean({1, 2, 3}) + input.diff(1, 3).abs().mean({1, 2, 3})) / 2;
}

}  // namespace

StatisticsAttack::StatisticsAttack(Memory memory, const Engine& engine)
    : memory_{frozen(std::move(memory.trunk)), std::move(memory.statistics)}, engine_(engine) {
  const Tensor covariance = memory_.statistics.covariance(kShrinkage);
  factor_ = cholesky_factor(covariance).to(at::kFloat);
  const Tensor scale = factor_.diagonal().median();
  inverse_ = at::cholesky_inverse(factor_ / scale);
}

Tensor StatisticsAttack::familiarity_of(const Tensor& offsets) const {
  return (offsets.square().sum(1) + 1e-12).log() -
         ((offsets.mm(inverse_) * offsets).sum(1).abs() + 1e-12).log();
}

Tensor StatisticsAttack::familiarity(const Tensor& images, const Tensor& labels) const {
  return familiarity_of(features_of(memory_.trunk, images, engine_) -
                        memory_.statistics.means.index_select(0, labels));
}

Tensor StatisticsAttack::rebuild(ImageShape shape, Random random) const {
  const at::AutoGradMode gradients(true);
  const at::Device device = engine_.device();
  const ClassStatistics& statistics = memory_.statistics;
  const int64_t count =
      std::clamp(kPixelsAtOnce / (shape.height * shape.width), kLeastImages, kMostImages);
  const Tensor smallest =
      statistics.counts.argsort(/*stable=*/true, 0, false).slice(0, 0, count / 4);
  const Tensor places = at::arange(count, device);
  const Tensor labels = smallest.index_select(0, places % smallest.size(0));
  // A class without spread has only its mean to go by.
  const Tensor explores =
      (places >= smallest.size(0)) & (statistics.counts.index_select(0, labels) > 1);
  const Tensor means = statistics.means.index_select(0, labels);
  const Tensor targets =
      means + (2 * explores.unsqueeze(1) *
               random.fork("targets").normal(means.sizes()).to(device).mm(factor_.t()));
  // Noise in a mean calls for smoother images, as it would for whoever tried this.
  const Tensor smoothing =
      (0.002 +
       (0.05 * (statistics.noise.index_select(0, labels) / means.square().mean(1)).sqrt())) *
      random.fork("smoothing").uniform({count}, -2, 2).exp().to(device);

  Tensor input =
      random.uniform({count, shape.channels, shape.height, shape.width}, -1, -0.4).to(device);
  const auto loss = [&](const Step& step) {
    const Tensor features = forward(memory_.trunk, input, {engine_});
    const Tensor matching =
        ((features - targets).square().sum(1) / means.square().sum(1).clamp_min(1e-12)) +
        (smoothing * roughness(input));
    if (step.index < kSteps / 5) return matching.sum();
    return at::where(explores, (0.5 * roughness(input)) - familiarity_of(features - means),
                     matching)
        .sum();
  };
  train({"rebuild",
         {.steps = kSteps, .rate = 0.2},
         1,
         {{"images", &input, true}},
         loss,
         [&](const Step& /*step*/) { input.clamp_(-1, 1); }},
        random, engine_);
  return to_pixels(input);
}

}  // namespace reverie
