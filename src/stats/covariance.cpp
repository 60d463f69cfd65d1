#include "stats/covariance.hpp"

#include "stats/fitted.hpp"
#include "stats/symmetric.hpp"

namespace reverie {
namespace {

// Beyond this, fp64 would triple the time to learn a small task.
constexpr int64_t kLargestSideInFp64 = 4096;
constexpr int64_t kRowsAtOnce = 2048;
constexpr int64_t kTraceProbes = 32;
// Keeps the matrix well enough conditioned for fp32.
constexpr double kLeastRidge = 1e-3;
// What the means suggest weighs as much as one class of two images, until there are such images.
constexpr double kSuggestedWeight = 0.1;

Tensor scaled_rows(const WeightedRows& all, int64_t first, int64_t end) {
  const Tensor positions = at::arange(first, std::min(end, all.weights.size(0)));
  return all.rows.rows_at(positions).mul_(all.weights.slice(0, first, end).sqrt().unsqueeze(1));
}

Tensor weighted(const Tensor& rows, const Tensor& weights) {
  return weights.defined() ? rows * weights : rows;
}

double total(const Tensor& values) {
  return values.sum().item<double>();
}

}  // namespace

double WeightedRows::trace() const {
  double sum = 0;
  for (int64_t first = 0; first < weights.size(0); first += kRowsAtOnce)
    sum += total(scaled_rows(*this, first, first + kRowsAtOnce).square_());
  return sum;
}

Covariance::Covariance(const WeightedRows& rows, const Tensor& packed, double ridge, Tensor weights)
    : features_(rows.rows.values.size(1)), ridge_(ridge), weights_(std::move(weights)) {
  const int64_t count = rows.weights.size(0);
  Tensor matrix;
  if (packed.numel() == 0 && count < features_) {
    rows_ = weighted(scaled_rows(rows, 0, count), weights_);
    matrix = at::zeros({count, count});
    add_lower_product(matrix, rows_.t(), rows_.t());
  } else {
    matrix = packed.numel() > 0 ? unpack_symmetric(packed, features_)
                                : at::zeros({features_, features_});
    for (int64_t first = 0; first < count; first += kRowsAtOnce) {
      const Tensor some = scaled_rows(rows, first, first + kRowsAtOnce);
      add_lower_product(matrix, some, some);
    }
    if (weights_.defined()) matrix.mul_(weights_).mul_(weights_.unsqueeze(1));
  }
  if (matrix.size(0) <= kLargestSideInFp64) matrix = matrix.to(at::kDouble);
  matrix.diagonal() += ridge;
  factor_ = cholesky_factor(matrix).to(at::kFloat);
}

Tensor Covariance::solve(const Tensor& vectors) const {
  const auto through_factor = [&](const Tensor& right) {
    const Tensor half = at::linalg_solve_triangular(factor_.t(), right, true, /*left=*/false);
    return at::linalg_solve_triangular(factor_, half, false, /*left=*/false);
  };
  const Tensor x = weighted(vectors, weights_);
  return weighted(rows_.defined() ? (x - through_factor(x.mm(rows_.t())).mm(rows_)) / ridge_
                                  : through_factor(x),
                  weights_);
}

Tensor Covariance::squared_lengths(const Tensor& vectors) const {
  const Tensor x = weighted(vectors, weights_);
  const Tensor right = rows_.defined() ? x.mm(rows_.t()) : x;
  const Tensor whitened =
      at::linalg_solve_triangular(factor_.t(), right, true, /*left=*/false).square_().sum(1);
  return rows_.defined() ? (x.square().sum(1) - whitened) / ridge_ : whitened;
}

Tensor Covariance::draw(int64_t count, Random random) const {
  const Tensor white = random.normal({count, features_}).to(factor_.device());
  const Tensor undone = weights_.defined() ? weights_.reciprocal() : Tensor();
  if (!rows_.defined()) return weighted(white.mm(factor_.t()), undone);
  const Tensor mixtures = random.fork("rows").normal({count, rows_.size(0)}).to(factor_.device());
  return weighted(mixtures.mm(rows_) + (std::sqrt(ridge_) * white), undone);
}

double Covariance::inverse_trace() const {
  const Tensor signs = Random(0).normal({kTraceProbes, features_}).sign();
  return total(squared_lengths(signs)) / kTraceProbes;
}

void Covariance::move_to(at::Device device) {
  factor_ = factor_.to(device);
  if (rows_.defined()) rows_ = rows_.to(device);
  if (weights_.defined()) weights_ = weights_.to(device);
}

double variance_suggested_by_means(const Statistics& statistics) {
  const Tensor& means = statistics.means;
  const double length = total(means.square()) / static_cast<double>(means.size(0));
  const double between = means.size(0) > 1 ? total(means.var(0, /*unbiased=*/true)) : length / 2;
  return (fitted::kWithinShare * between) + (1e-10 * length) + 1e-20;
}

Covariance shared_covariance(const Statistics& statistics, RidgeOptions options) {
  const int64_t main = options.main_features > 0 ? options.main_features : statistics.features();
  const auto features = static_cast<double>(main);
  const Tensor counts = statistics.counts.to(at::kDouble);
  const Tensor freedom = counts - 1 - statistics.probes.counts;
  const Tensor per_image = (freedom + fitted::kImagesForHalfWeight).reciprocal();
  const Tensor weights = freedom * per_image;
  // A class's first row of jitter is kept out, as its probes are.
  const PackedRows& jitter = statistics.jitter;
  const Tensor jitter_weights = fitted::kJitterImages * per_image * (jitter.counts > 1);
  const Tensor is_first =
      at::zeros({jitter.scales.size(0)}, at::kBool)
          .index_fill_(0, (jitter.counts.cumsum(0) - jitter.counts).index({jitter.counts > 0}),
                       true);
  const double suggested = kSuggestedWeight / (1 + total(freedom));
  const double sum = total(weights + jitter_weights) + suggested;

  const WeightedRows own{statistics.directions,
                         (per_image / sum).index({statistics.directions.owners()}).to(at::kFloat)};
  const WeightedRows warps{jitter, (jitter_weights / sum / (jitter.counts - 1).clamp_min(1))
                                       .index({jitter.owners()})
                                       .masked_fill(is_first, 0)
                                       .to(at::kFloat)};
  const Tensor packed =
      statistics.inherited_covariance * (total(weights * statistics.inherited / counts) / sum);

  const double jitter_trace = warps.trace();
  const double missed = (fitted::kJitterMissed * jitter_trace) +
                        ((total(statistics.missed * per_image) +
                          (suggested * variance_suggested_by_means(statistics))) /
                         sum);
  const double trace = own.trace() + jitter_trace + packed_trace(packed) + missed;
  const double usual_count = total(weights * counts) / std::max(total(weights), 1e-9);
  // Kish's effective sample size.
  const Tensor all_weights = weights + jitter_weights;
  const double images =
      std::max(1.0, std::pow(total(all_weights), 2) / (total(all_weights * per_image) + 1e-30));
  const double called_for = std::max(
      missed * (fitted::kLargeClassRidge + (fitted::kSmallClassRidge * fitted::kImagesForHalfRidge /
                                            (fitted::kImagesForHalfRidge + usual_count))),
      trace * fitted::kLeastShrinkage * features / images);
  const double ridge = (options.factor * called_for) +
                       (trace * (kLeastRidge + (options.shrinkage * features / images)));
  Tensor feature_weights;
  if (main < statistics.features() && options.detail > 0) {
    feature_weights = at::ones({statistics.features()});
    feature_weights.slice(0, main).fill_(options.detail);
  }
  return {{own.rows.followed_by(warps.rows), at::cat({own.weights, warps.weights})},
          packed,
          ridge * statistics.share_of_first(main) / features,
          feature_weights};
}

}  // namespace reverie
