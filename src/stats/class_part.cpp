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

int64_t directions_for(const ClassPart& part, PartLimits limits) {
  const int64_t images = part.count - part.inherited;
  if (!limits.veiled) return std::max<int64_t>(0, images - part.probes.size(0) - 1);
  const int64_t most = limits.from_scratch ? images / fitted::kImagesPerDirectionFromScratch
                                           : std::max(fitted::kUsualDirections,
                                                      images / fitted::kImagesPerFurtherDirection);
  // The first images from scratch are blurred, so one direction of theirs is safe.
  const int64_t least = limits.from_scratch && images >= fitted::kBlurredImages ? 1 : 0;
  return std::clamp<int64_t>(
      (images - fitted::kImagesWithoutDirections) / fitted::kImagesPerDirection, least,
      std::max(least, most));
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
  const int64_t allowed = directions_for(part, limits);
  const Tensor all = at::cat({part.directions, rows});
  const int64_t rank = std::max(allowed, part.inherited > 0 ? had : 0);
  part.directions = principal_rows(all, std::min(rank, fitted::kMostDirections), limits.precision);
  part.missed += std::max(0.0, squared_norm(all) - squared_norm(part.directions));
}

/// `rows`, at about their own lengths, with a share of white noise.
Tensor masked(const Tensor& rows, double share, const Secret& secret) {
  if (share == 0) return rows;
  const Tensor noise = secret.normal(rows.sizes()) * rows.square().mean(1, true).sqrt();
  return (std::sqrt(1 - share) * rows) + (std::sqrt(share) * noise);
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
          .jitter = none,
          .pull = none};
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
  const int64_t had = part.probes.size(0);
  const Tensor rest =
      renew_probes(part, at::cat({centred, gap}), images, ratio(images, part.count), secret);
  const bool is_few = limits.veiled && images < fitted::kLeastImagesToMix && images < part.count;
  const double noise = is_few ? fitted::kNoiseShare : 0;
  part.probes = at::cat({part.probes.slice(0, 0, had),
                         masked(part.probes.slice(0, had), noise, secret.fork("probes"))});
  truncate(part, masked(rest, noise, secret.fork("rows")), part.directions.size(0), limits);
  return part;
}

ClassPart with_jitter(ClassPart part, const Tensor& jitter, int64_t images) {
  part.jitter = pooled_jitter(part.jitter, part.count, jitter, images);
  return part;
}

ClassPart joined(const std::vector<ClassPart>& parts, PartLimits limits) {
  ClassPart whole = ClassPart::empty(parts[0].mean.size(0));
  std::vector<Tensor> gaps;
  std::vector<Tensor> pulls;
  int64_t had = 0;
  for (const ClassPart& part : parts) {
    whole.jitter = pooled_jitter(whole.jitter, whole.count, part.jitter, part.count);
    gaps.push_back(merge_means(whole, part));
    pulls.push_back(part.pull);
    whole.inherited += part.inherited;
    whole.missed += part.missed;
    whole.distances = whole.distances + part.distances +
                      moments_of(gaps.back().square().sum(1), gaps.back().size(0));
    had = std::max(had, part.directions.size(0));
  }
  const Tensor all_pulls = at::cat(pulls);
  whole.pull = all_pulls.sum(0, true).slice(0, 0, all_pulls.size(0));

  // Each part supplies probes in proportion to its images. Its own are draws about its own mean, so
  // they get that mean's offset. A part too small to have any gives its gap, which is a draw too.
  const int64_t wanted = probes_for(whole);
  std::vector<Tensor> probes = {whole.probes};
  std::vector<Tensor> rows;
  int64_t images = 0;
  int64_t supplied = 0;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const ClassPart& part = parts[i];
    images += part.count - part.inherited;
    const int64_t due =
        std::lround(static_cast<double>(wanted) * ratio(images, whole.count - whole.inherited)) -
        supplied;
    const bool gives_gap = part.probes.size(0) == 0 && part.count <= 2;
    const Tensor own = part.probes.slice(0, 0, due);
    probes.push_back(gives_gap ? gaps[i].slice(0, 0, due)
                               : (std::sqrt(ratio(part.count - 1, part.count)) * own) +
                                     (part.mean - whole.mean));
    supplied += probes.back().size(0);
    rows.insert(rows.end(), {part.directions, part.probes.slice(0, due),
                             gaps[i].slice(0, gives_gap ? due : 0)});
  }
  whole.probes = at::cat(probes);
  truncate(whole, at::cat(rows), had, limits);
  return whole;
}

}  // namespace reverie
