#include "audit/rebuilding.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "stats/symmetric.hpp"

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

/// Of every row that the statistics hold, with hardly any ridge, so that it is small only along
/// them.
Covariance span_of(const Statistics& statistics) {
  const PackedRows rows =
      statistics.directions.followed_by(statistics.probes).followed_by(statistics.jitter);
  const Tensor per_image = statistics.counts.to(at::kFloat).reciprocal() / statistics.size();
  const WeightedRows all{rows, per_image.index({rows.owners() % statistics.size()})};
  const double trace = all.trace() + packed_trace(statistics.inherited_covariance) +
                       (1e-2 * variance_suggested_by_means(statistics));
  return {all, statistics.inherited_covariance,
          kShrinkage * trace / static_cast<double>(statistics.features())};
}

}  // namespace

StatisticsAttack::StatisticsAttack(const StatisticalMethod& method, const Engine& engine)
    : encoder_(frozen(method.features(engine))),
      means_(method.statistics().means.to(engine.device())),
      counts_(method.statistics().counts.to(engine.device())),
      noise_(method.statistics().noise.to(engine.device(), at::kFloat)),
      covariance_(span_of(method.statistics())),
      engine_(engine) {
  covariance_.move_to(engine.device());
}

Tensor StatisticsAttack::familiarity_of(const Tensor& offsets) const {
  return (offsets.square().sum(1) + 1e-12).log() -
         ((covariance_.solve(offsets) * offsets).sum(1).abs() + 1e-12).log();
}

Tensor StatisticsAttack::familiarity(const Tensor& images, const Tensor& labels) const {
  return familiarity_of(features_of(encoder_, images, engine_) - means_.index_select(0, labels));
}

Tensor StatisticsAttack::rebuild(ImageShape shape, Random random) const {
  const at::AutoGradMode gradients(true);
  const at::Device device = engine_.device();
  const int64_t count =
      std::clamp(kPixelsAtOnce / (shape.height * shape.width), kLeastImages, kMostImages);
  const Tensor smallest = counts_.argsort(/*stable=*/true, 0, false).slice(0, 0, count / 4);
  const Tensor places = at::arange(count, device);
  const Tensor labels = smallest.index_select(0, places % smallest.size(0));
  // A class without spread has only its mean to go by.
  const Tensor explores = (places >= smallest.size(0)) & (counts_.index_select(0, labels) > 1);
  const Tensor means = means_.index_select(0, labels);
  const Tensor targets =
      means + (2 * explores.unsqueeze(1) * covariance_.draw(count, random.fork("targets")));
  // Noise in a mean calls for smoother images, as it would for whoever tried this.
  const Tensor smoothing =
      (0.002 + (0.05 * (noise_.index_select(0, labels) / means.square().mean(1)).sqrt())) *
      random.fork("smoothing").uniform({count}, -2, 2).exp().to(device);

  Tensor input =
      random.uniform({count, shape.channels, shape.height, shape.width}, -1, -0.4).to(device);
  const auto loss = [&](const Step& step) {
    const Tensor features = forward(encoder_, input, {engine_});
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
