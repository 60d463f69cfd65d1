#include "stats/format_1.hpp"

#include "core/fail.hpp"
#include "stats/ledger.hpp"
#include "stats/symmetric.hpp"

namespace reverie {
namespace {

// Format 1's own constants.
constexpr double kPooledImages = 10;
constexpr double kPretrainedShrinkage = 0.7;
constexpr double kScratchShrinkage = 0.04;

/// Its novelty was the squared distance from a class's mean, over that class's usual one.
Novelty novelty_of_format_1(const Statistics& statistics, const Tensor& variances,
                            double distance) {
  const Tensor counts = statistics.counts.to(at::kFloat);
  const Tensor squares = variances * counts;
  const Tensor pooled = squares.sum() / (counts - 1).sum().clamp_min(1);
  const Tensor spread = (squares + (kPooledImages * pooled)) / (counts - 1 + kPooledImages);
  return {statistics.means, PackedRows::empty(statistics.size(), statistics.features()),
          (statistics.noise * statistics.features()).to(at::kFloat),
          distance * (spread * (1 + (1 / counts))).clamp_min(1e-12), at::full({1}, 1 / distance)};
}

}  // namespace

void upgrade_format_1(NamedTensors& tensors, double unknown_distance) {
  const auto take = [&](const std::string& name, int64_t axes) {
    const auto found = tensors.extract(name);
    if (found.empty() || found.mapped().dim() != axes) fail("tensor '{}' is missing", name);
    return found.mapped();
  };
  const bool from_scratch = tensors.contains("filters.first.weight");
  const Tensor means = take("statistics.means", 2);
  const int64_t classes = means.size(0);
  const int64_t features = means.size(1);
  Statistics statistics = Statistics::of({}, features).regrouped(ClassGroups(classes), {});
  statistics.means = means;
  statistics.counts = statistics.inherited = take("statistics.counts", 1);
  statistics.noise = take("statistics.noise", 1).to(at::kDouble);
  statistics.inherited_covariance = take("statistics.scatter", 1).div_(classes);
  const Tensor variances = take("statistics.variances", 2).sum(1);
  const Tensor counts = statistics.counts.to(at::kDouble);

  // It kept no missed variance. Its ridge, and what its veil left out of the scatter, stand in.
  const double trace = packed_trace(statistics.inherited_covariance);
  const double ridge = (from_scratch ? kScratchShrinkage : kPretrainedShrinkage) * trace *
                       static_cast<double>(features) / counts.sum().item<double>();
  statistics.missed = (counts - 1) * ((variances.mean() - trace).clamp_min(0) + ridge) / 2;

  Head head = Head::blank(features);
  head.logits.linear = {{take("head.weight", 2), take("head.bias", 1)}};
  if (tensors.contains("statistics.directions")) {
    const Tensor deviations = take("statistics.directions", 3).to(at::kFloat);
    const Tensor used = deviations.any(2);
    statistics.directions = PackedRows::of(
        (deviations * counts.sqrt().to(at::kFloat).view({-1, 1, 1})).index({used}), used.sum(1));
    head.logits.projections = {
        {take("head.projections.weight", 2), take("head.projections.bias", 1)}};
    head.logits.widened = at::arange(classes);
  }
  head.novelty = novelty_of_format_1(statistics, variances, unknown_distance);
  head.recalls = at::full({classes}, -1.0F);
  head.rivals = at::full({classes}, -1, at::kLong);
  Ledger ledger = Ledger::of(statistics);
  tensors.merge(tensors_of(ledger.slots("statistics") + head.slots("head")));
}

}  // namespace reverie
