#include "stats/class_moments.hpp"

#include "stats/symmetric.hpp"

namespace reverie {

ClassMoments ClassMoments::zeros(int64_t classes, int64_t features, at::Device device) {
  return {at::zeros({classes}, at::device(device).dtype(at::kLong)),
          at::zeros({classes, features}, device), at::zeros({classes, features}, device)};
}

void ClassMoments::grow(int64_t classes) {
  for (Tensor* rows : {&counts, &means, &variances}) pad_rows(*rows, classes);
}

Slots ClassMoments::slots(const std::string& name) {
  return only_for_learning(
      {{name + ".counts", &counts}, {name + ".means", &means}, {name + ".variances", &variances}});
}

MomentSums::MomentSums(const Tensor& counts, Tensor origin, bool with_covariance)
    : counts_(counts.to(origin.device())),
      divisors_(counts_.clamp_min(1).unsqueeze(1)),
      origin_(std::move(origin)),
      sums_(at::zeros({counts_.size(0), origin_.size(0)}, origin_.options())),
      squares_(at::zeros_like(sums_)),
      products_(at::zeros(std::vector<int64_t>(2, with_covariance ? origin_.size(0) : 0),
                          origin_.options())) {}

void MomentSums::add(const Tensor& features, const Tensor& labels) {
  const Tensor centred = features - origin_;
  add_by_class(sums_, labels, centred);
  add_by_class(squares_, labels, centred.square());
  if (products_.numel() > 0)
    add_lower_product(products_, centred / divisors_.index_select(0, labels), centred);
}

void MomentSums::sum_over_ranks(const Engine& engine) {
  engine.sum_over_ranks({sums_, squares_, products_});
}

ClassMoments MomentSums::added_to(const ClassMoments& before) const {
  const Tensor counts = before.counts + counts_;
  const Tensor share = (counts_ / counts.clamp_min(1)).unsqueeze(1);
  const Tensor mean = sums_ / divisors_;
  const Tensor variance = ((squares_ / divisors_) - mean.square()).clamp_min(0);
  const Tensor shift = mean + origin_ - before.means;
  return {counts, before.means + (share * shift),
          at::lerp(before.variances, variance, share) + (share * (1 - share) * shift.square())};
}

GaussianMixture MomentSums::density(double shrinkage) const {
  const Tensor offsets = (sums_ / divisors_).index({counts_ > 0});
  const Tensor means = offsets + origin_;
  const int64_t features = means.size(1);
  const auto images = counts_.sum().item<double>();
  const Tensor covariance = (products_ - offsets.t().mm(offsets)).to(at::kDouble) / offsets.size(0);
  // Single or identical images have no spread of their own, so that of the means sets a floor.
  const Tensor spread =
      at::maximum(covariance.diagonal().mean(), 1e-2 * means.var(0, /*unbiased=*/false).mean());
  covariance.diagonal() += (shrinkage + (static_cast<double>(features) / images)) * spread;
  // Without any spread at all, nothing near the images would pass their gate.
  covariance.diagonal() += (means.square().mean() + 1e-3) * (1e-4 + (0.1 / images));
  const Tensor inverse = at::linalg_solve_triangular(
      cholesky_factor(covariance), at::eye(features, covariance.options()), /*upper=*/false);
  const Tensor whitening = inverse.t().to(at::kFloat).contiguous();
  return {whitening, means.mm(whitening)};
}

}  // namespace reverie
