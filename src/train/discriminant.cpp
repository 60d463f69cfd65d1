#include "train/discriminant.hpp"

#include <cmath>
#include <limits>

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

}  // namespace

Linear discriminant(const ClassStatistics& statistics, const DiscriminantOptions& options) {
  // Centred, so that the logits stay small enough for fp32.
  const Tensor centre = statistics.means.mean(0, false, at::kDouble);
  const Tensor centred = statistics.means - centre;
  const Tensor covariance = statistics.covariance(options.shrinkage);
  const Tensor probes =
      Random(0).normal({kTraceProbes, centre.size(0)}).sign().to(centre.options());
  const auto solved = solve_symmetric(covariance, at::cat({centred, probes}).t())
                          .t()
                          .split_with_sizes({centred.size(0), kTraceProbes});
  const Tensor& weight = solved[0];
  Tensor bias = -(weight * (centre + (centred / 2))).sum(1);
  // Noise in a mean adds a known amount to every distance from it. The trace is Hutchinson's
  // estimate.
  const Tensor inverse_trace = (solved[1] * probes).sum() / kTraceProbes;
  bias += statistics.noise * inverse_trace / 2;
  if (options.correct_small_classes) {
    // The trace of the inverse times the covariance before shrinkage.
    const Tensor ridge = covariance.diagonal().mean() - statistics.variances.mean();
    const Tensor dimensions = centre.size(0) - (ridge * inverse_trace);
    bias += dimensions.clamp_min(0) / (2 * statistics.counts.clamp_min(1));
  }
  return {{weight.to(at::kFloat).contiguous(), bias.to(at::kFloat)}};
}

Linear calibrated(const Linear& head, const Tensor& means) {
  if (means.size(0) < 2) return head;
  const Tensor products = head.weight.mm((means - means.mean(0)).t()).to(at::kDouble);
  const Tensor squared = products.diagonal() + products.diagonal().unsqueeze(1) - (2 * products);
  squared.diagonal().fill_(std::numeric_limits<double>::infinity());
  // A soft minimum, over the classes, of the Mahalanobis distance to the nearest other.
  const Tensor closest = squared.amin(1).clamp_min(1).pow(-2).mean().pow(-0.25);
  const double crowding =
      std::pow(std::max(1.0, static_cast<double>(means.size(0)) / 10), kCrowdingPower);
  const Tensor temperature =
      (kTemperatureScale * crowding * closest.pow(kTemperaturePower)).clamp_min(1);
  return {{head.weight / temperature, head.bias / temperature}};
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
