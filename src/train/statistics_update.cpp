#include "train/statistics_update.hpp"

#include "train/low_rank.hpp"
#include "train/symmetric.hpp"
#include "train/veil.hpp"

namespace reverie {
namespace {

// Of the variance that a class's main directions miss, this much goes on the diagonal: other
// classes' directions cover the rest. With no directions of its own, they cover far more of it.
constexpr double kMissedShare = 0.6;
constexpr double kUndirectedShare = 0.07;

}  // namespace

StatisticsUpdate::StatisticsUpdate(ClassStatistics before, const Tensor& coming, Tensor origin,
                                   const Engine& engine, std::optional<Veil> veil)
    : before_(std::move(before)),
      engine_(engine),
      veil_(std::move(veil)),
      coming_(coming.cpu()),
      totals_((coming.to(before_.means.options()) + before_.counts).clamp_min(1).unsqueeze(1)),
      origin_(std::move(origin)),
      added_(at::zeros_like(before_.counts)),
      sums_(at::zeros_like(before_.means)),
      squares_(at::zeros_like(before_.means)),
      noise_(at::zeros_like(before_.noise)) {
  if (before_.packed_scatter.defined())
    products_ = at::zeros({sums_.size(1), sums_.size(1)}, sums_.options());
  if (before_.directions.defined()) {
    directions_ = at::zeros({engine.ranks(), coming_.count_nonzero().item<int64_t>(),
                             before_.directions.size(1), sums_.size(1)},
                            sums_.options());
  }
}

void StatisticsUpdate::add(const Tensor& features, const Tensor& labels) {
  add_late(features, labels);
  if (!veil_ && !directions_.defined()) return;
  const auto [classes, unused, sizes] =
      at::unique_consecutive(labels.cpu(), false, /*return_counts=*/true);
  std::vector<Tensor> rows;
  for (int64_t i = 0, first = 0; i < classes.size(0); first += sizes[i++].item<int64_t>()) {
    const auto label = classes[i].item<int64_t>();
    const Tensor own = features.narrow(0, first, sizes[i].item<int64_t>());
    rows.push_back(veil_ ? add_veiled(own, label, *veil_)
                         : (own - own.mean(0)) / totals_[label].sqrt());
    if (!directions_.defined()) continue;
    const Tensor so_far = directions_[engine_.rank()][coming_.slice(0, 0, label).count_nonzero()];
    so_far.copy_(principal_rows(at::cat({so_far, rows.back()}), so_far.size(0)));
  }
  if (!veil_) return;
  const Tensor all = at::cat(rows);
  if (all.size(0) > 0) add_lower_product(products_, all, all);
}

void StatisticsUpdate::add_late(const Tensor& features, const Tensor& labels) {
  const Tensor centred = features - origin_;
  add_by_class(added_, labels, at::ones_like(labels));
  add_by_class(sums_, labels, centred);
  if (veil_) return;
  add_by_class(squares_, labels, centred.square());
  if (products_.defined())
    add_lower_product(products_, centred / totals_.index_select(0, labels), centred);
}

Tensor StatisticsUpdate::add_veiled(const Tensor& features, int64_t label, const Veil& veil) {
  const auto coming = coming_[label].item<int64_t>();
  const auto images = veil.spread_images[label].item<double>();
  const Tensor mean = features.mean(0);
  const Tensor centred = features - mean;

  const Tensor directions =
      main_directions(centred, veil.secret(label).fork("directions"), engine_);
  const Tensor variances = centred.square().sum(0) / images;
  const Tensor variance = variances.mean();
  // The variances of a few images would outline them.
  const Tensor missed = directions.size(0) > 0
                            ? kMissedShare * (variances - (directions.square().sum(0) / images))
                            : kUndirectedShare * variance;
  const Tensor share = coming / totals_[label];
  products_.diagonal() += share * missed.clamp_min(0);
  squares_[label] += variance;

  const Tensor noise = noise_for_mean(mean, coming, veil.secret(label).fork("noise"));
  sums_[label] += coming * noise;
  noise_[label] += noise.square().mean();
  return directions * (share / images).sqrt();
}

Tensor StatisticsUpdate::directions_after(const Tensor& share) const {
  const Tensor found = directions_.clone();
  engine_.sum_over_ranks({found});
  Tensor all = before_.directions.clone();
  const Tensor classes = coming_.nonzero().flatten();
  for (int64_t i = 0; i < classes.size(0); ++i) {
    const auto label = classes[i].item<int64_t>();
    const Tensor rows =
        at::cat({all[label] * (1 - share[label]).sqrt(), found.select(1, i).flatten(0, 1)});
    all[label] = halved(principal_rows(rows, all.size(1)));
  }
  return all;
}

ClassStatistics StatisticsUpdate::result() const {
  const Tensor added = added_.clone();
  const Tensor sums = sums_.clone();
  const Tensor squares = squares_.clone();
  const Tensor noise = noise_.clone();
  engine_.sum_over_ranks({added, sums, squares, noise});

  const Tensor counts = before_.counts + added;
  const Tensor divisor = added.clamp_min(1).unsqueeze(1);
  const Tensor share = (added / counts.clamp_min(1)).unsqueeze(1);
  const Tensor mean = sums / divisor;
  const Tensor shift = mean + origin_ - before_.means;
  const Tensor variance = veil_ ? squares : ((squares / divisor) - mean.square()).clamp_min(0);
  // The gap between a class's old and new mean is part of its spread, unless it is mostly noise.
  const Tensor weighted_shift =
      share * (1 - share) * shift * (noise + before_.noise).eq(0).unsqueeze(1);
  // Noise went into the sums for all the coming images, of which some may still be held out.
  const Tensor new_noise = noise * (coming_.to(noise.device()) / counts.clamp_min(1)).square();
  ClassStatistics after{counts,
                        before_.means + (share * shift),
                        at::lerp(before_.variances, variance, share) + (weighted_shift * shift),
                        new_noise + ((1 - share.squeeze(1)).square() * before_.noise),
                        {},
                        directions_.defined() ? directions_after(share) : Tensor()};
  if (!products_.defined()) return after;

  const Tensor known = before_.counts.unsqueeze(1) > 0;
  const Tensor touched = (veil_ ? added * known.squeeze(1) : added).nonzero().flatten();
  const auto rows = [&](const Tensor& all) { return all.index_select(0, touched); };
  const bool corrects = engine_.rank() == 0 && touched.numel() > 0;
  const Tensor scatter = corrects ? products_.clone() : products_;
  if (corrects && !veil_) add_lower_product(scatter, rows(-sums / totals_), rows(mean));
  if (corrects) add_lower_product(scatter, rows(weighted_shift), rows(shift));
  after.packed_scatter = pack_lower(scatter);
  engine_.sum_over_ranks({after.packed_scatter});
  // A known class's old covariance now weighs less; the mean covariance stands in for it.
  after.packed_scatter.addcmul_(before_.packed_scatter,
                                1 - ((share * known).sum() / known.sum().clamp_min(1)));
  return after;
}

Slots StatisticsUpdate::slots() {
  Slots all = {{"update.added", &added_},
               {"update.sums", &sums_},
               {"update.squares", &squares_},
               {"update.noise", &noise_},
               {"update.products", &products_}};
  if (directions_.defined()) all.push_back({"update.directions", &directions_});
  return all;
}

}  // namespace reverie
