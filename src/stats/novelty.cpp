#include "stats/novelty.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "stats/covariance.hpp"
#include "stats/fitted.hpp"

namespace reverie {
namespace {

constexpr int64_t kClassesAtOnce = 256;
// A class's own distances count as much as all classes' once it has this many probes.
constexpr double kProbesForHalfTrust = 2;
// Two random directions in d dimensions have a cosine of this many times 1 / sqrt(d) about once in
// 200.
constexpr double kChanceCosine = 2.6;
constexpr int64_t kLeastFeaturesForChance = 128;

/// Whether all images have unit length, as a backbone's features do.
bool on_unit_sphere(const Statistics& statistics) {
  const Tensor lengths =
      statistics.means.square().sum(1) + (statistics.distances.select(1, 1) / statistics.counts);
  const Tensor known = statistics.inherited == 0;
  const Tensor fits = at::where(known, (lengths - 1).abs() < 0.25, lengths < 1.25);
  return statistics.features() >= kLeastFeaturesForChance && fits.all().item<bool>() &&
         (!known.any().item<bool>() ||
          (lengths.index({known}).median() - 1).abs().item<double>() < 0.02);
}

PackedRows shrunk_directions(const Statistics& statistics) {
  PackedRows own =
      statistics.directions.select(at::arange(statistics.size()), fitted::kOwnDirections);
  // A floor, since a class that keeps its whole span would else be at no distance from anything.
  const Tensor lengths = own.values.to(at::kFloat).norm(2, 1).mul_(own.scales).square_();
  const Tensor noise =
      (statistics.missed + (statistics.distances.select(1, 1) / 2)) / statistics.features();
  own.scales = own.scales * (lengths + noise.index({own.owners()}) + 1e-30).rsqrt().to(at::kFloat);
  return own;
}

/// The coefficient of variation of an image's squared distance from its class's mean.
double variation_of_distances(const Statistics& statistics) {
  const std::vector<Tensor> sums = statistics.distances
                                       .index({(statistics.distances.select(1, 0) > 1) &
                                               (statistics.distances.select(1, 1) > 0)})
                                       .unbind(1);
  const Tensor squares = ((sums[2] * sums[0] / sums[1].square()) - 1) * sums[0];
  return std::sqrt((squares.sum().item<double>() +
                    (fitted::kVariationImages * std::pow(fitted::kUsualVariation, 2))) /
                   ((sums[0] - 1).sum().item<double>() + fitted::kVariationImages));
}

/// For each class, its images' mean squared distance over its probes'. The first is exact, so this
/// takes most of the chance out of whatever a few probes measure.
Tensor probe_corrections(const Statistics& statistics) {
  const PackedRows& probes = statistics.probes;
  const Tensor sums =
      at::zeros({statistics.size()}).index_add_(0, probes.owners(), probes.all().square_().sum(1));
  const Tensor exact =
      statistics.distances.select(1, 1) / statistics.distances.select(1, 0).clamp_min(1);
  return at::where((sums > 0) & (statistics.inherited == 0),
                   (exact * probes.counts / sums).clamp(0.5, 2), 1);
}

/// The value that `share` of an equal mixture of log-normal distributions lies above.
double upper_quantile(const Tensor& means, double variation, double share) {
  const double deviation = std::sqrt(std::log1p(variation * variation));
  double low = 0;
  double high = means.max().item<double>() * std::exp(6 * deviation);
  for (int step = 0; step < 40; ++step) {
    const double middle = (low + high) / 2;
    const Tensor above = at::special_ndtr(((means / middle).log() / deviation) - (deviation / 2));
    (above.mean().item<double>() > share ? low : high) = middle;
  }
  return high;
}

}  // namespace

Novelty Novelty::blank(int64_t features) {
  return {at::empty({0, features}), PackedRows::empty(0, features), at::empty({0}), at::empty({0}),
          at::ones({1})};
}

Novelty::Form Novelty::form() const {
  // About the centres' mean, so that fp32 is enough for the expanded square.
  const Tensor origin = centres.mean(0);
  const Tensor centred = centres - origin;
  const Tensor rows = directions.all();
  const Tensor owners = directions.owners();
  return {origin, at::cat({2 * centred, rows}),
          at::cat({offsets - centred.square().sum(1),
                   -(rows * centred.index_select(0, owners)).sum(1)}),
          owners, limits};
}

Novelty::Scorer Novelty::scorer(at::Device device) const {
  const Form own = form();
  return
      [origin = own.origin.to(device), weight = own.weight.to(device), bias = own.bias.to(device),
       owners = own.owners.to(device), limits = limits.to(device)](const Tensor& features) {
        const Tensor x = features.slice(1, 0, origin.size(0)) - origin;
        const Tensor products = at::addmm(bias.unsqueeze(1), weight, x.t());
        const Tensor closeness = products.slice(0, 0, limits.size(0)).clone();
        add_by_class(closeness, owners, products.slice(0, limits.size(0)).square());
        return ((x.square().sum(1) - closeness) / limits.unsqueeze(1)).amin(0).clamp_min(0);
      };
}

void Novelty::validate(int64_t classes) const {
  directions.validate(classes);
  if (centres.size(0) != classes || offsets.size(0) != classes || limits.size(0) != classes)
    fail("its novelty limits do not match its classes");
}

Slots Novelty::slots(const std::string& name) {
  return on_host(of_any_length({{name + ".centres", &centres},
                                {name + ".offsets", &offsets},
                                {name + ".limits", &limits}}) +
                 Slots{{name + ".usual", &usual}}) +
         directions.slots(name + ".directions");
}

Novelty novelty_of(const Statistics& statistics, const PackedRows& deviations,
                   NoveltyOptions options) {
  const auto features = static_cast<double>(statistics.features());
  const bool spherical = on_unit_sphere(statistics);
  const Tensor& means = statistics.means;
  // A broad class's mean lies deep inside the sphere, near to everything on it. Its direction does
  // not.
  Novelty novelty{spherical ? means / means.norm(2, 1, true).clamp_min(1e-12) : means,
                  shrunk_directions(statistics),
                  (statistics.noise * features).to(at::kFloat),
                  {},
                  {}};

  const Tensor inflation = 1 + statistics.counts.to(at::kFloat).reciprocal();
  std::vector<Tensor> sums;
  std::vector<Tensor> gaps;
  for (const Tensor& some : at::arange(statistics.size()).split(kClassesAtOnce)) {
    const PackedRows own = novelty.directions.select(some);
    const Tensor axes = own.padded(own.counts.max().item<int64_t>());
    const auto distances = [&](const Tensor& offsets) {
      return (offsets.square().sum(2) - offsets.bmm(axes.mT()).square().sum(2)).sum(1);
    };
    const PackedRows drawn = deviations.select(some);
    sums.push_back(distances(drawn.padded(drawn.counts.max().item<int64_t>())));
    gaps.push_back(distances((means.index({some}) - novelty.centres.index({some})).unsqueeze(1)));
  }
  const Tensor& draws = deviations.counts;
  const Tensor own =
      (at::cat(sums) * inflation * probe_corrections(statistics)) + (at::cat(gaps) * draws);
  const double pooled = draws.any().item<bool>()
                            ? (own / draws).index({draws > 0}).mean().item<double>() + 1e-20
                            : 2 * variance_suggested_by_means(statistics);
  const Tensor usual = (own + (kProbesForHalfTrust * pooled)) / (draws + kProbesForHalfTrust);
  // Halfway to each class's own scale: with all of it, the broadest class would swallow everything.
  const Tensor scales = (usual * pooled).sqrt();
  // With few draws the usual distance is itself uncertain.
  const double variation =
      variation_of_distances(statistics) * std::sqrt(1 + (4 / (1 + draws.sum().item<double>())));
  Tensor limits = scales * upper_quantile(usual / scales, variation, options.unknown_share);
  if (spherical) limits = limits.clamp_max(2 - (2 * kChanceCosine / std::sqrt(features)));
  if (options.distance > 0) limits = options.distance * usual;
  novelty.limits = limits.to(at::kFloat).clamp_min(1e-30);
  novelty.usual = (usual / novelty.limits).mean().to(at::kFloat).view({1});
  return novelty;
}

}  // namespace reverie
