#include "train/class_statistics.hpp"

#include <numeric>

#include "train/low_rank.hpp"
#include "train/symmetric.hpp"

namespace reverie {

namespace {

// Beyond this, fp64 would triple the time to learn a small task, and the scatter is fp32 anyway.
constexpr int64_t kMostFeaturesInFp64 = 4096;

}  // namespace

void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values) {
  if (sums.is_cpu()) {
    sums.index_add_(0, labels, values);
  } else {  // index_add_ adds in any order on a GPU.
    sums.index_put_({labels}, values, /*accumulate=*/true);
  }
}

ClassStatistics ClassStatistics::empty(int64_t features, Spread spread, int64_t directions) {
  return {at::zeros({0}, at::kLong), at::zeros({0, features}), at::zeros({0, features}),
          at::zeros({0}),
          // It is only ever replaced, so its zeros need no memory.
          spread == Spread::shared_scatter ? at::zeros({1}).expand({features * (features + 1) / 2})
                                           : Tensor(),
          directions > 0 ? at::zeros({0, directions, features}, at::kHalf) : Tensor()};
}

Tensor ClassStatistics::scatter() const {
  return unpack_symmetric(packed_scatter, means.size(1));
}

void ClassStatistics::grow(int64_t classes) {
  for (Tensor* rows : {&counts, &means, &variances, &noise}) pad_rows(*rows, classes);
  if (directions.defined()) pad_rows(directions, classes);
}

void ClassStatistics::append(const ClassStatistics& other) {
  append_rows(counts, other.counts);
  append_rows(means, other.means);
  append_rows(variances, other.variances);
  append_rows(noise, other.noise);
  if (directions.defined()) append_rows(directions, other.directions);
  packed_scatter = packed_scatter + other.packed_scatter.to(packed_scatter.device());
}

void ClassStatistics::regroup(const ClassGroups& groups) {
  ClassStatistics next{counts.slice(0, 0, 0),
                       means.slice(0, 0, 0),
                       variances.slice(0, 0, 0),
                       noise.slice(0, 0, 0),
                       {},
                       directions.defined() ? directions.slice(0, 0, 0) : Tensor()};
  next.grow(std::ssize(groups));
  const Tensor between = at::zeros({means.size(1), means.size(1)}, means.options());
  for (int64_t group = 0; group < std::ssize(groups); ++group) {
    const Tensor members = index_tensor(groups[group]).to(means.device());
    next.counts[group] = counts.index_select(0, members).sum();
    const Tensor shares = (counts.index_select(0, members) / next.counts[group]).unsqueeze(1);
    next.means[group] = (shares * means.index_select(0, members)).sum(0);
    const Tensor noises = noise.index_select(0, members).unsqueeze(1);
    next.noise[group] = (shares.square() * noises).sum();
    const Tensor gaps = (means.index_select(0, members) - next.means[group]) * noises.eq(0).all();
    next.variances[group] = (shares * (variances.index_select(0, members) + gaps.square())).sum(0);
    if (members.size(0) > 1) add_lower_product(between, shares * gaps, gaps);
    if (!directions.defined()) continue;
    const Tensor own = directions.index_select(0, members);
    const Tensor rows = at::cat({own, gaps.unsqueeze(1)}, 1) * shares.sqrt().unsqueeze(2);
    next.directions[group] =
        members.size(0) > 1 ? halved(principal_rows(rows.flatten(0, 1), own.size(1))) : own[0];
  }
  const double kept = static_cast<double>(groups.size()) / static_cast<double>(counts.size(0));
  next.packed_scatter = pack_lower(between).add_(packed_scatter, kept);
  *this = next;
}

Tensor ClassStatistics::covariance(double shrinkage) const {
  const Tensor mean_of_classes =
      packed_scatter.to(means.size(1) > kMostFeaturesInFp64 ? at::kFloat : at::kDouble) /
      (counts > 0).sum().clamp_min(1);
  Tensor matrix = unpack_symmetric(mean_of_classes, means.size(1));
  // Single or identical images have no spread of their own, so that of the means sets a floor.
  const Tensor least = 1e-2 * means.var(0, /*unbiased=*/false).mean();
  matrix.diagonal() += (shrinkage * at::maximum(matrix.diagonal().mean(), least)) + 1e-12;
  return matrix;
}

Slots ClassStatistics::slots(const std::string& name) {
  Slots all = {{name + ".counts", &counts},
               {name + ".means", &means},
               {name + ".variances", &variances},
               {name + ".noise", &noise}};
  if (packed_scatter.defined()) all.push_back({name + ".scatter", &packed_scatter});
  if (directions.defined()) all.push_back({name + ".directions", &directions});
  return all;
}

}  // namespace reverie
