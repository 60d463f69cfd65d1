#include "stats/detail.hpp"

#include "stats/fitted.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostClasses = 40;
// A class's own probes count beside this many that have the variance of all classes'.
constexpr double kPooledProbes = 2;

/// Of a linear discriminant, by a union bound. With w = S^-1 (m_i - m_j), an image of class i is
/// taken for class j with probability Phi(-margin / deviation), where
///   margin = w'(m_i - m_j) / 2, less what the errors in the two means add to that,
///   deviation^2 = the mean of (w'p)^2 over the probes p.
double expected_error(const Statistics& statistics, const Covariance& covariance) {
  const Tensor means = statistics.means - statistics.means.mean(0);
  const Tensor weights = covariance.solve(means);
  const Tensor probes = statistics.probes.all();
  const Tensor owners = statistics.probes.owners();
  const auto between_pairs = [](const Tensor& products) {
    return products.diagonal() + products.diagonal().unsqueeze(1) - (2 * products);
  };
  const Tensor errors = covariance.squared_lengths(probes).mean() / statistics.counts;
  const Tensor margins = (between_pairs(weights.mm(means.t())) - errors - errors.unsqueeze(1)) / 2;

  const Tensor moves = probes.mm(weights.t());
  const Tensor own = at::zeros_like(margins).index_add_(
      0, owners, (moves.gather(1, owners.unsqueeze(1)) - moves).square());
  const Tensor pooled = between_pairs(moves.t().mm(moves) / moves.size(0));
  const Tensor variances =
      (own + (kPooledProbes * pooled)) / (statistics.probes.counts.unsqueeze(1) + kPooledProbes);
  return at::special_ndtr((-margins / (fitted::kDetailSpread * variances.clamp_min(1e-12).sqrt()))
                              .to(at::kDouble))
      .fill_diagonal_(0)
      .sum(1)
      .clamp_max(1)
      .mean()
      .item<double>();
}

}  // namespace

double choose_detail(const Statistics& statistics, RidgeOptions options) {
  // The largest classes, since they have the directions that the covariance is made of.
  const Statistics some = statistics.select(
      statistics.counts.argsort(/*stable=*/true, 0, /*descending=*/true).slice(0, 0, kMostClasses));
  if (some.size() < 2 || some.probes.scales.numel() == 0) return fitted::kDetailWeights[0];
  std::vector<double> errors;
  for (const double weight : fitted::kDetailWeights) {
    options.detail = weight;
    errors.push_back(expected_error(some, shared_covariance(some, options)) +
                     fitted::kErrorOfNoConcern);
  }
  // A soft choice, so that one more image cannot make the head jump.
  const Tensor shares = (at::tensor(errors).log() / -fitted::kDetailSoftness).softmax(0);
  return std::exp(
      shares.dot(at::tensor(at::ArrayRef(fitted::kDetailWeights)).log()).item<double>());
}

}  // namespace reverie
