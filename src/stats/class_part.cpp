#include "stats/class_part.hpp"

#include <algorithm>
#include <cmath>

#include "stats/fitted.hpp"
#include "stats/low_rank.hpp"

namespace reverie {
namespace {

// A probe that took all of a lesson's place would be one image's own deviation.
constexpr double kMostRenewedShare = 0.9;

double squared_norm(const Tensor& rows) {
  return rows.square().sum(at::kDouble).item<double>();
}

double ratio(int64_t part, int64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<int64_t>(whole, 1));
}

/// The first comes with the third image.
int64_t probes_for(const ClassPart& part) {
  const int64_t images = part.count - part.inherited;
  return std::min((images + fitted::kImagesPerProbe - 3) / fitted::kImagesPerProbe,
                  fitted::kMostProbes);
}

/// Adds the count, the mean and its noise of `other` to `part`. Returns the row that the gap
/// between the two means adds to the scatter (Chan, Golub and LeVeque), if both have images.
Tensor merge_means(ClassPart& part, const ClassPart& other) {
  const int64_t before = part.count;
  const double share = ratio(other.count, before + other.count);
  const bool gap_is_spread = before > 0 && other.count > 0 && part.noise + other.noise == 0;
  const Tensor gap = other.mean - part.mean;
  part.count += other.count;
  part.mean = part.mean + (share * gap);
  part.noise = (std::pow(1 - share, 2) * part.noise) + (share * share * other.noise);
  if (part.count >= fitted::kJitteredClass) part.jitter = part.jitter.slice(0, 0, 0);
  return (gap * std::sqrt(static_cast<double>(before) * share))
      .unsqueeze(0)
      .slice(0, 0, gap_is_spread ? 1 : 0);
}

/// Makes the directions those of their own scatter plus that of `rows`.
void truncate(ClassPart& part, const Tensor& rows, int64_t had, PartLimits limits) {
  const int64_t images = part.count - part.inherited;
  const int64_t earned = std::max<int64_t>(0, images - fitted::kImagesWithoutDirections);
  const int64_t allowed = limits.veiled
                              ? std::min(earned / fitted::kImagesPerDirection,
                                         std::max(fitted::kUsualDirections,
                                                  images / limits.images_per_further_direction))
                              : std::max<int64_t>(0, images - part.probes.size(0) - 1);
  const Tensor all = at::cat({part.directions, rows});
  const int64_t rank = std::max(allowed, part.inherited > 0 ? had : 0);
  part.directions = principal_rows(all, std::min(rank, fitted::kMostDirections), limits.precision);
  part.missed += std::max(0.0, squared_norm(all) - squared_norm(part.directions));
}

/// Takes probes out of `rows`, of which the first `centred` sum to zero, and returns the rest. New
/// probes are random orthonormal mixtures of the rows. Old ones are rotated against such mixtures,
/// until the lesson has its `share` in them.
Tensor renew_probes(ClassPart& part, const Tensor& rows, int64_t centred, double share,
                    const Secret& secret) {
  const int64_t wanted = probes_for(part);
  const int64_t count = std::min(wanted, rows.size(0) - 1);
  if (count <= 0) return rows;
  const Tensor ones = (at::arange(rows.size(0)) < centred).to(at::kFloat).unsqueeze(1);
  const Tensor drawn = secret.fork("mixtures").normal({rows.size(0), count});
  const Tensor mixtures = std::get<0>(at::linalg_qr(at::cat({ones, drawn}, 1))).slice(1, 1);
  const Tensor fresh = mixtures.t().mm(rows);
  const int64_t had = part.probes.size(0);
  const int64_t added = std::clamp<int64_t>(wanted - had, 0, count);

  const Tensor others = fresh.slice(0, added);
  const Tensor chosen = secret.fork("renewed").normal({had}).argsort().slice(0, 0, others.size(0));
  const Tensor old = part.probes.index_select(0, chosen);
  const double sine = std::sqrt(std::min(kMostRenewedShare, share * ratio(had, others.size(0))));
  const double cosine = std::sqrt(1 - (sine * sine));
  part.probes = at::cat({part.probes.index_copy(0, chosen, (cosine * old) + (sine * others)),
                         fresh.slice(0, 0, added)});
  return at::cat({rows.addmm(mixtures, fresh, 1, -1), (cosine * others) - (sine * old)});
}

Tensor moments_of(const Tensor& squares, int64_t degrees_of_freedom) {
  if (degrees_of_freedom == 0) return at::zeros({3}, at::kDouble);
  const Tensor exact = squares.to(at::kDouble);
  return at::stack({at::ones({}, at::kDouble), exact.mean(), exact.square().mean()}) *
         degrees_of_freedom;
}

/// The jitter rows of two sets of images are independent draws, so their variances add.
Tensor pooled_jitter(const Tensor& first, int64_t first_images, const Tensor& second,
                     int64_t second_images) {
  if (first.size(0) != second.size(0)) return first.size(0) > 0 ? first : second;
  const double share = ratio(second_images, first_images + second_images);
  return (std::sqrt(1 - share) * first) + (std::sqrt(share) * second);
}

}  // namespace

ClassPart ClassPart::empty(int64_t features) {
  const Tensor none = at::empty({0, features});
  return {.mean = at::zeros({features}),
          .directions = none,
          .probes = none,
          .distances = at::zeros({3}, at::kDouble),
          .jitter = none};
}

ClassPart with_images(ClassPart part, const Tensor& features, PartLimits limits,
                      const Secret& secret) {
  const int64_t images = features.size(0);
  if (images == 0) return part;
  ClassPart lesson = ClassPart::empty(features.size(1));
  lesson.count = images;
  lesson.mean = features.mean(0);
  const Tensor centred = features - lesson.mean;
  const Tensor gap = merge_means(part, lesson);
  part.distances = part.distances + moments_of(gap.square().sum(1), gap.size(0)) +
                   moments_of(centred.square().sum(1) * ratio(images, images - 1), images - 1);
  const Tensor rest =
      renew_probes(part, at::cat({centred, gap}), images, ratio(images, part.count), secret);
  truncate(part, rest, part.directions.size(0), limits);
  return part;
}

ClassPart with_jitter(ClassPart part, const Tensor& jitter, int64_t images) {
  part.jitter = pooled_jitter(part.jitter, part.count, jitter, images);
  return part;
}

ClassPart joined(const ClassPart& first, const ClassPart& second, PartLimits limits) {
  ClassPart part = first;
  part.jitter = pooled_jitter(first.jitter, first.count, second.jitter, second.count);
  const Tensor gap = merge_means(part, second);
  part.inherited += second.inherited;
  part.missed += second.missed;
  part.distances =
      first.distances + second.distances + moments_of(gap.square().sum(1), gap.size(0));

  // Each side's probes are draws about its own mean. They stand for the whole in proportion to its
  // images, once the gap between the means is added, with alternating signs.
  const int64_t count = std::min(probes_for(part), first.probes.size(0) + second.probes.size(0));
  const int64_t from_second = std::clamp<int64_t>(
      std::lround(static_cast<double>(count) * ratio(second.count, part.count)),
      std::max<int64_t>(0, count - first.probes.size(0)), std::min(count, second.probes.size(0)));
  const int64_t from_first = count - from_second;
  part.probes =
      at::cat({first.probes.slice(0, 0, from_first), second.probes.slice(0, 0, from_second)});
  if (gap.size(0) > 0) {
    const Tensor signs = (1 - (2 * (at::arange(count) % 2))).unsqueeze(1);
    part.probes = part.probes + (signs * gap / std::sqrt(static_cast<double>(part.count)));
  }
  truncate(part,
           at::cat({second.directions, gap, first.probes.slice(0, from_first),
                    second.probes.slice(0, from_second)}),
           std::max(first.directions.size(0), second.directions.size(0)), limits);
  return part;
}

}  // namespace reverie
