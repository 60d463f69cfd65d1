#include "audit/rebuilding.hpp"

#include <ATen/core/grad_mode.h>

#include <algorithm>

#include "stats/symmetric.hpp"

namespace reverie {
namespace {

constexpr double kShrinkage = 2e-3;
// These bound the work, whatever the images' size.
constexpr int64_t kPixelsAtOnce = 25'600;
constexpr int64_t kPixelSteps = 5'000'000;
constexpr int64_t kMostImages = 32;
constexpr int64_t kLeastSteps = 20;
constexpr int64_t kMostSteps = 300;

Tensor roughness(const Tensor& input) {
  return (input.diff(1, 2).abs().mean({1, 2, 3}) + input.diff(1, 3).abs().mean({1, 2, 3})) / 2;
}

}  // namespace

Covariance span_of(const Statistics& statistics) {
  const PackedRows rows = statistics.directions.followed_by(statistics.probes)
                              .followed_by(statistics.jitter)
                              .followed_by(statistics.pulls);
  const Tensor per_image = statistics.counts.to(at::kFloat).reciprocal() / statistics.size();
  const WeightedRows all{rows, per_image.index({rows.owners() % statistics.size()})};
  const double trace = all.trace() + packed_trace(statistics.inherited_covariance) +
                       (1e-2 * variance_suggested_by_means(statistics));
  return {all, statistics.inherited_covariance,
          kShrinkage * trace / static_cast<double>(statistics.features())};
}

Tensor familiarity(const Covariance& span, const Tensor& offsets) {
  return (offsets.square().sum(1) + 1e-12).log() -
         ((span.solve(offsets) * offsets).sum(1).abs() + 1e-12).log();
}

Tensor rebuild_images(const StatisticalMethod& method, ImageShape shape, Random random,
                      const Engine& engine) {
  const at::AutoGradMode gradients(true);
  const at::Device device = engine.device();
  const Statistics& parts = method.ledger().parts;
  const Network encoder = frozen(method.features(engine));
  const Tensor counts = parts.counts.to(device);
  Covariance span = span_of(parts);
  span.move_to(device);
  const int64_t pixels = shape.height * shape.width;
  const int64_t count = std::clamp<int64_t>(kPixelsAtOnce / pixels, 1, kMostImages);
  const int64_t steps = std::clamp(kPixelSteps / pixels, kLeastSteps, kMostSteps);
  const Tensor smallest = counts.argsort(/*stable=*/true, 0, false).slice(0, 0, (count + 3) / 4);
  const Tensor places = at::arange(count, device);
  const Tensor labels = smallest.index_select(0, places % smallest.size(0));
  // A class without spread has only its mean to go by.
  const Tensor explores = (places >= smallest.size(0)) & (counts.index_select(0, labels) > 1);
  const Tensor means = parts.means.to(device).index_select(0, labels);
  const Tensor targets =
      means + (2 * explores.unsqueeze(1) * span.draw(count, random.fork("targets")));
  // Noise in a mean calls for smoother images, as it would for whoever tried this.
  const Tensor smoothing =
      (0.002 +
       (0.05 * (parts.noise.to(device, at::kFloat).index_select(0, labels) / means.square().mean(1))
                   .sqrt())) *
      random.fork("smoothing").uniform({count}, -2, 2).exp().to(device);

  Tensor input =
      random.uniform({count, shape.channels, shape.height, shape.width}, -1, -0.4).to(device);
  const auto loss = [&](const Step& step) {
    const Tensor features = forward(encoder, input, {engine});
    const Tensor matching =
        ((features - targets).square().sum(1) / means.square().sum(1).clamp_min(1e-12)) +
        (smoothing * roughness(input));
    if (step.index < steps / 5) return matching.sum();
    return at::where(explores, (0.5 * roughness(input)) - familiarity(span, features - means),
                     matching)
        .sum();
  };
  train({"rebuild",
         {.steps = steps, .rate = 0.2},
         1,
         {{"images", &input, true}},
         loss,
         [&](const Step& /*step*/) { input.clamp_(-1, 1); }},
        random, engine);
  return to_pixels(input);
}

}  // namespace reverie
