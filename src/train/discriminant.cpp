#include "train/discriminant.hpp"

#include <cmath>
#include <limits>

#include "train/low_rank.hpp"
#include "train/symmetric.hpp"

namespace reverie {
namespace {

constexpr int64_t kTraceProbes = 32;
// Fitted on validation splits of MNIST, Fashion-MNIST, CIFAR-100 and clothing photos.
constexpr double kTemperatureScale = 0.17;
constexpr double kTemperaturePower = 1.75;
constexpr double kCrowdingPower = 0.12;
// A class's own spread counts as much as the pooled one once it has this many images.
constexpr double kPooledImages = 10;

/// The mean of the shared covariance's diagonal.
Tensor mean_variance(const ClassStatistics& statistics) {
  const Tensor rows = at::arange(statistics.means.size(1), statistics.counts.options());
  const Tensor diagonal = statistics.packed_scatter.index({(rows * (rows + 3)).floor_divide(2)});
  return diagonal.mean(at::kDouble) / (statistics.counts > 0).sum().clamp_min(1);
}

/// `weight` is that of the linear discriminant.
Tensor temperature_for(const Tensor& weight, const Tensor& centred_means, const Tensor& noise) {
  if (weight.size(0) < 2) return at::ones({}, weight.options());
  // Under their wide ridge, noisy classes seem close to all others, so they count only if they
  // must.
  const Tensor counted = noise.eq(0) | (noise.eq(0).sum() < 2);
  const Tensor products = weight.index({counted}).mm(centred_means.index({counted}).t());
  const Tensor squared = products.diagonal() + products.diagonal().unsqueeze(1) - (2 * products);
  squared.diagonal().fill_(std::numeric_limits<double>::infinity());
  // A soft minimum, over the classes, of the Mahalanobis distance to the nearest other.
  const Tensor closest = squared.amin(1).clamp_min(1).pow(-2).mean().pow(-0.25);
  const double crowding =
      std::pow(std::max(1.0, static_cast<double>(weight.size(0)) / 10), kCrowdingPower);
  return (kTemperatureScale * crowding * closest.pow(kTemperaturePower)).clamp_min(1);
}

/// Widens each class along `own`, its [directions, features], by Woodbury's identity. `solved` is
/// `own` times the inverse of the shared covariance.
void widen(Discriminant& head, const Tensor& own, const Tensor& solved, const Tensor& means,
           const Tensor& temperature) {
  const Tensor factor =
      at::linalg_cholesky(at::eye(own.size(1), own.options()) + solved.bmm(own.mT()));
  const Tensor weight = halved(at::linalg_solve_triangular(factor, solved, /*upper=*/false) /
                               (2 * temperature).sqrt());
  const Tensor bias = -weight.to(at::kFloat).bmm(means.unsqueeze(2));
  head.projections = {{weight.flatten(0, 1).contiguous(), bias.flatten()}};
  head.linear.bias -= factor.diagonal(0, 1, 2).log().sum(1) / temperature;
}

}  // namespace

Discriminant Discriminant::blank(const ClassStatistics& statistics) {
  Discriminant head{{{at::zeros_like(statistics.means), at::zeros_like(statistics.noise)}}};
  if (statistics.directions.defined()) {
    const Tensor weight = at::zeros_like(statistics.directions.flatten(0, 1));
    head.projections = {{weight, at::zeros({weight.size(0)}, statistics.noise.options())}};
  }
  return head;
}

Quadratic Discriminant::layer() const {
  if (!projections.weight.defined()) return {linear};
  return {linear, {{projections.weight.to(at::kFloat), projections.bias}}};
}

Slots Discriminant::slots(const std::string& name) {
  const bool is_linear = !projections.weight.defined();
  return reverie::slots(linear, name) +
         (is_linear ? Slots() : reverie::slots(projections, name + ".projections"));
}

Discriminant discriminant(const ClassStatistics& statistics, const DiscriminantOptions& options) {
  const Tensor noise = statistics.noise.to(at::kDouble);
  // Centred, so that the logits stay small enough for fp32. Classes without noise decide where.
  const Tensor trust = (noise + 1e-30).reciprocal();
  const Tensor centre = (trust / trust.sum()).matmul(statistics.means.to(at::kDouble));
  const Tensor centred = statistics.means - centre;
  const Tensor probes =
      Random(0).normal({kTraceProbes, centre.size(0)}).sign().to(centre.options());
  const Tensor covariance = statistics.covariance(options.shrinkage);
  const Tensor diagonal = covariance.diagonal().clone();
  const Tensor spread = mean_variance(statistics);

  // Through the plain inverse, the noise in a mean would drown every image's distance from it. So
  // noisy classes get a ridge of about twice their noise, in steps of four, which share a solve.
  const Tensor ridges = at::pow(4, ((2 * noise).log() / std::log(4)).round());
  const Tensor weight = at::empty_like(centred);
  const Tensor inflation = at::empty_like(noise);
  const Tensor own = statistics.directions.defined()
                         ? statistics.directions.to(at::kDouble) * std::sqrt(options.own_share)
                         : centred.unsqueeze(1).slice(1, 0, 0);
  const Tensor solved_own = at::empty_like(own);
  for (const Tensor& ridge : std::get<0>(at::_unique(ridges)).unbind()) {
    const Tensor classes = (ridges == ridge).nonzero().flatten();
    covariance.diagonal().copy_(diagonal + ridge);
    const int64_t count = classes.size(0);
    const Tensor right =
        at::cat({centred.index({classes}), probes, own.index({classes}).flatten(0, 1)});
    const auto solved = solve_symmetric(covariance, right.t())
                            .t()
                            .split_with_sizes({count, kTraceProbes, count * own.size(1)});
    weight.index_put_({classes}, solved[0]);
    solved_own.index_put_({classes}, solved[2].reshape({count, own.size(1), own.size(2)}));
    // Noise and few images add known amounts to a mean's distances. The trace is Hutchinson's.
    const Tensor inverse_trace = (solved[1] * probes).sum() / kTraceProbes;
    const Tensor dimensions = centre.size(0) - ((diagonal.mean() + ridge - spread) * inverse_trace);
    const Tensor added =
        ((noise - trust.sum().reciprocal()) * inverse_trace) +
        (options.small_class_share * dimensions.clamp_min(0) / statistics.counts.clamp_min(1));
    inflation.index_put_({classes}, added.index({classes}));
  }
  const Tensor bias = (inflation / 2) - (weight * (centre + (centred / 2))).sum(1);
  const Tensor temperature = options.caution > 0
                                 ? options.caution * temperature_for(weight, centred, noise)
                                 : at::ones({}, weight.options());
  Discriminant head{
      {{(weight / temperature).to(at::kFloat).contiguous(), (bias / temperature).to(at::kFloat)}}};
  if (own.size(1) > 0) widen(head, own, solved_own, statistics.means, temperature);
  return head;
}

Tensor novelty(const ClassStatistics& statistics, const Tensor& features) {
  const Tensor counts = statistics.counts.to(at::kFloat);
  const Tensor squares = statistics.variances.sum(1) * counts;
  const Tensor pooled = squares.sum() / (counts - 1).sum().clamp_min(1);
  const Tensor spread = (squares + (kPooledImages * pooled)) / (counts - 1 + kPooledImages);
  const Tensor usual = (spread * (1 + (1 / counts))).clamp_min(1e-12);
  return ((at::cdist(features, statistics.means).square() - (features.size(1) * statistics.noise)) /
          usual)
      .amin(1);
}

GaussianMixture density_of(const ClassStatistics& statistics, double shrinkage) {
  const int64_t features = statistics.means.size(1);
  const auto images = statistics.counts.sum().item<double>();
  const Tensor covariance =
      statistics.covariance(shrinkage + (static_cast<double>(features) / images));
  // Identical images have no spread at all, and nothing near them would pass their gate.
  covariance.diagonal() += (statistics.means.square().mean() + 1e-3) * (1e-4 + (0.1 / images));
  const Tensor inverse = at::linalg_solve_triangular(
      cholesky_factor(covariance), at::eye(features, covariance.options()), /*upper=*/false);
  const Tensor whitening = inverse.t().to(at::kFloat).contiguous();
  return {whitening, statistics.means.mm(whitening)};
}

}  // namespace reverie
