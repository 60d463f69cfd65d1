#include "stats/private_release.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "core/random.hpp"
#include "stats/accounting.hpp"
#include "stats/symmetric.hpp"

namespace reverie {
namespace {

// A count of 0 passes for this many deviations about once in a thousand.
constexpr double kLeastDeviations = 3;
// Whatever the noise, features vary this much within a class, and a mean keeps this share of its
// length.
constexpr double kLeastVariance = 0.02;
constexpr double kLeastSignal = 0.25;
constexpr int64_t kMostNeighbours = 1024;

Tensor clipped(const Tensor& rows) {
  return rows / rows.norm(2, 1, true).clamp_min(1);
}

/// The rotationally invariant estimator for a matrix plus Wigner noise (Bun, Allez, Bouchaud and
/// Potters): the noise has pushed each eigenvalue away from the others, by twice its variance times
/// the sum of their inverse distances.
Tensor cleaned(const Tensor& eigenvalues, double variance) {
  const Tensor gaps = eigenvalues.unsqueeze(1) - eigenvalues;
  const Tensor repulsion = (gaps / (gaps.square() + (16 * variance))).sum(1);
  return (eigenvalues - (2 * variance * repulsion)).clamp_min(0) + 1e-9;
}

/// Draws from the shared covariance, whose root is given, without its ridge. That covariance lacks
/// the directions in which each class is confused, so they also vary towards the nearest classes.
PackedRows probes_from(const Tensor& root, const Statistics& released) {
  const Tensor counts = (released.counts - 1).clamp_max(fitted::kMostProbes);
  const Tensor owners = at::repeat_interleave(counts);
  const Tensor candidates = released.means.slice(0, 0, kMostNeighbours);
  const Tensor nearest =
      std::get<1>(at::cdist(released.means, candidates)
                      .topk(std::min<int64_t>(2, candidates.size(0)), 1, /*largest=*/false));
  const Tensor gaps = candidates.index({nearest.select(1, -1)}) - released.means;
  const Tensor signs = (1 - (2 * (at::arange(owners.size(0)) % 2))).unsqueeze(1);
  const Tensor shared =
      Random(0).normal({owners.size(0), root.size(0)}).mm(root.to(at::kFloat).t());
  return PackedRows::of(shared + (fitted::kTowardsNeighbour * signs * gaps.index({owners})),
                        counts);
}

}  // namespace

NoiseScales NoiseScales::for_guarantee(double epsilon, double delta) {
  const auto scale = [mu = gaussian_mu(epsilon, delta)](double share) {
    return 1 / (mu * std::sqrt(share));
  };
  return {scale(fitted::kCountShare), scale(1 - fitted::kCountShare - fitted::kScatterShare),
          scale(fitted::kScatterShare)};
}

int64_t NoiseScales::least_images() const {
  return std::lround(std::ceil(kLeastDeviations * counts));
}

NoisyScatters NoisyScatters::none(int64_t features) {
  return {at::empty({0}, at::kLong), at::empty({0, features * (features + 1) / 2}),
          at::empty({0}, at::kDouble)};
}

NoisyScatters NoisyScatters::operator+(const NoisyScatters& other) const {
  const auto [distinct, places] =
      at::_unique(at::cat({tags, other.tags}), /*sorted=*/true, /*return_inverse=*/true);
  return {distinct,
          at::zeros({distinct.size(0), sums.size(1)})
              .index_add_(0, places, at::cat({sums, other.sums})),
          at::zeros({distinct.size(0)}, at::kDouble)
              .index_add_(0, places, at::cat({variances, other.variances}))};
}

NoisyScatters NoisyScatters::of_tags(const Tensor& wanted) const {
  const Tensor kept = at::isin(tags, wanted).nonzero().flatten();
  return {tags.index({kept}), sums.index_select(0, kept), variances.index({kept})};
}

Statistics NoisyScatters::denoised(Statistics released) const {
  const int64_t features = released.features();
  const auto [eigenvalues, axes] =
      at::linalg_eigh(unpack_symmetric(sums.sum(0), features).to(at::kDouble));
  const Tensor shape = cleaned(eigenvalues, variances.sum().item<double>() / 2);

  // On the unit sphere, the variance within a class is 1 less its mean's squared length.
  const Tensor counts = released.counts.to(at::kDouble);
  const Tensor weights = counts / counts.sum();
  const auto usual = [&](const Tensor& values) { return weights.dot(values).item<double>(); };
  const Tensor means = released.means.to(at::kDouble);
  const double noise = usual(released.noise * features);
  const double trace = std::clamp(1 - usual(means.square().sum(1)) + noise, kLeastVariance, 1.0);
  const Tensor spectrum = shape * (trace / shape.sum().item<double>());
  const double ridge = (fitted::kPrivateRidge * trace) + (fitted::kRidgePerNoise * noise);
  released.inherited_covariance = pack_lower((axes * spectrum).mm(axes.t()).to(at::kFloat));
  released.missed = (counts - 1) * ridge;

  // A noisy count scales its class's mean, so all are given the same Mahalanobis length.
  const Tensor precisions = (spectrum + (ridge / static_cast<double>(features))).reciprocal();
  const Tensor lengths = means.mm(axes).square().mv(precisions).clamp_min(1e-30);
  const Tensor signals =
      at::maximum(lengths - (released.noise * precisions.sum()), kLeastSignal * lengths);
  const Tensor factors = usual(signals) / signals;
  released.means = (means * factors.sqrt().unsqueeze(1)).to(at::kFloat);
  released.noise = (lengths - signals) * factors / precisions.sum();
  released.probes = probes_from(axes * spectrum.sqrt(), released);
  return released;
}

void NoisyScatters::validate() const {
  if (sums.size(0) != tags.size(0) || variances.size(0) != tags.size(0))
    fail("its scatters do not match their tags");
}

Slots NoisyScatters::slots(const std::string& name) {
  return only_for_learning(on_host(of_any_length(
      {{name + ".tags", &tags}, {name + ".sums", &sums}, {name + ".variances", &variances}})));
}

Release release_privately(const std::map<int64_t, Tensor>& features, int64_t tag,
                          NoiseScales scales, const Secret& noise) {
  const int64_t size = features.begin()->second.size(1);
  const Tensor draws = noise.fork("scatter").normal({size, size}).to(at::kDouble);
  const Tensor scatter = scales.scatter * (draws + draws.t()) / 2;
  Release release;
  for (const auto& [label, own] : features) {
    const Tensor rows = clipped(own.to(at::kDouble));
    const Tensor drawn = noise.fork(label).normal({1 + size}).to(at::kDouble);
    ClassPart& part = release.parts[label] = ClassPart::empty(size);
    part.count = part.inherited =
        std::max<int64_t>(1, rows.size(0) + std::lround(scales.counts * drawn[0].item<double>()));
    part.mean = ((rows.sum(0) + (scales.sums * drawn.slice(0, 1))) / part.count).to(at::kFloat);
    part.noise = std::pow(scales.sums / static_cast<double>(part.count), 2);
    const Tensor offsets = rows - part.mean;
    const Tensor directions = offsets / offsets.norm(2, 1, true).clamp_min(1e-12);
    scatter.addmm_(directions.t(), directions);
  }
  release.scatter = {index_tensor({tag}), pack_lower(scatter.to(at::kFloat)).unsqueeze(0),
                     at::full({1}, scales.scatter * scales.scatter, at::kDouble)};
  return release;
}

}  // namespace reverie
