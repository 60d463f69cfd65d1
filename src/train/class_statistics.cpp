#include "train/class_statistics.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

Tensor cholesky_factor(const Tensor& matrix) {
  const auto [factor, failed] = at::linalg_cholesky_ex(matrix);
  if (failed.item<int>() != 0) fail("the features are not finite; lower the learning rate");
  return factor;
}

Tensor solve_symmetric(const Tensor& matrix, const Tensor& right) {
  return at::cholesky_solve(right.to(at::kDouble), cholesky_factor(matrix));
}

/// `matrix` in fp64, with `share` of its mean diagonal entry added to the diagonal.
Tensor with_ridge(const Tensor& matrix, double share, const Tensor& least) {
  Tensor wide = matrix.to(at::kDouble, /*non_blocking=*/false, /*copy=*/true);
  wide.diagonal() += (share * at::maximum(wide.diagonal().mean(), least)) + 1e-12;
  return wide;
}

}  // namespace

void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values) {
  if (sums.is_cpu()) {
    sums.index_add_(0, labels, values);
  } else {  // index_add_ adds in any order on a GPU.
    sums.index_put_({labels}, values, /*accumulate=*/true);
  }
}

FeatureMap FeatureMap::fit(const Tensor& from, const Tensor& to, double ridge) {
  const auto samples = static_cast<double>(from.size(0));
  const Tensor x = from - from.mean(0);
  const Tensor drift = (to - to.mean(0)) - x;
  const Tensor covariance = with_ridge(x.t().mm(x) / samples, ridge, x.new_zeros({}));
  Tensor matrix = solve_symmetric(covariance, x.t().mm(drift) / samples).to(at::kFloat);
  const Tensor missed = drift - x.mm(matrix);
  matrix.diagonal() += 1;
  return {matrix, to.mean(0) - from.mean(0).matmul(matrix), missed.t().mm(missed) / samples};
}

ClassStatistics ClassStatistics::empty(int64_t features, Spread spread) {
  const bool shared = spread == Spread::shared_scatter;
  return {at::zeros({0}, at::kLong), at::zeros({0, features}),
          shared ? Tensor() : at::zeros({0, features}),
          shared ? at::zeros({features, features}) : Tensor()};
}

void ClassStatistics::grow(int64_t classes) {
  pad_rows(counts, classes);
  pad_rows(means, classes);
  if (variances.defined()) pad_rows(variances, classes);
}

void ClassStatistics::transport(const FeatureMap& map) {
  means = at::addmm(map.offset, means, map.matrix);
  scatter = map.matrix.t().mm(scatter).mm(map.matrix) + ((counts > 0).sum() * map.residual);
}

Tensor ClassStatistics::covariance(double shrinkage) const {
  // Single or identical images have no spread of their own, so that of the means sets a floor.
  const Tensor least = 1e-2 * means.var(0, /*unbiased=*/false).mean();
  return with_ridge(scatter / (counts > 0).sum().clamp_min(1), shrinkage, least);
}

Linear ClassStatistics::discriminant(double shrinkage) const {
  // Centred, so that the logits stay small enough for fp32.
  const Tensor centre = means.mean(0, false, at::kDouble);
  const Tensor centred = means - centre;
  const Tensor weight = solve_symmetric(covariance(shrinkage), centred.t()).t();
  const Tensor bias = -(weight * (centre + (centred / 2))).sum(1);
  return {{weight.to(at::kFloat).contiguous(), bias.to(at::kFloat)}};
}

Slots ClassStatistics::slots(const std::string& name) {
  return {{name + ".counts", &counts},
          {name + ".means", &means},
          scatter.defined() ? Slot{name + ".scatter", &scatter}
                            : Slot{name + ".variances", &variances}};
}

GaussianMixture GaussianMixture::empty(int64_t classes, int64_t features) {
  return {at::zeros({features, features}), at::zeros({classes, features})};
}

GaussianMixture GaussianMixture::of(const ClassStatistics& statistics, double shrinkage) {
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

Tensor GaussianMixture::log_density(const Tensor& features) const {
  const Tensor distances =
      at::cdist(features.mm(whitening).to(at::kDouble), centres.to(at::kDouble));
  return (distances.square() / -2).logsumexp(1) + whitening.diagonal().log().sum(at::kDouble);
}

Slots GaussianMixture::slots(const std::string& name) {
  return {{name + ".whitening", &whitening}, {name + ".centres", &centres}};
}

StatisticsUpdate::StatisticsUpdate(ClassStatistics& statistics, const Tensor& coming)
    : statistics_(statistics),
      coming_(coming.to(statistics.means.options()).unsqueeze(1)),
      totals_((coming_ + statistics.counts.unsqueeze(1)).clamp_min(1)),
      sums_(at::zeros_like(statistics.means)),
      squares_(at::zeros_like(statistics.scatter.defined() ? statistics.scatter : sums_)) {
  statistics.counts += coming.to(statistics.counts.device());
}

void StatisticsUpdate::add(const Tensor& features, const Tensor& labels) {
  if (!origin_.defined()) origin_ = features.mean(0);
  const Tensor centred = features - origin_;
  const Tensor weighted = centred / totals_.index_select(0, labels);
  add_by_class(sums_, labels, centred);
  if (statistics_.scatter.defined()) {
    squares_.addmm_(weighted.t(), centred);
  } else {
    add_by_class(squares_, labels, weighted * centred);
  }
}

void StatisticsUpdate::finish() {
  const Tensor share = coming_ / totals_;
  const Tensor mean = sums_ / coming_.clamp_min(1);
  const Tensor shift = mean + origin_ - statistics_.means;
  const Tensor weighted_mean = share * mean;
  const Tensor weighted_shift = share * (1 - share) * shift;
  statistics_.means += share * shift;
  if (statistics_.variances.defined()) {
    const Tensor added = squares_ - (weighted_mean * mean) + (weighted_shift * shift);
    statistics_.variances = (((1 - share) * statistics_.variances) + added).clamp_min(0);
    return;
  }
  // A known class's old covariance now weighs less. Only the sum is kept, so the mean covariance
  // stands in for it.
  const Tensor known = statistics_.counts.unsqueeze(1) > coming_;
  const Tensor kept = 1 - ((share * known).sum() / known.sum().clamp_min(1));
  squares_.addmm_(weighted_mean.t(), mean, 1, -1).addmm_(weighted_shift.t(), shift);
  statistics_.scatter.mul_(kept).add_(squares_);
}

}  // namespace reverie
