#include "train/class_matching.hpp"

#include "data/sampler.hpp"

namespace reverie {
namespace {

constexpr int64_t kImagesPerClass = 32;
constexpr int64_t kRank = 32;
constexpr int64_t kImagesPerTarget = 512;
// The pixel statistics of a smaller class would show its images.
constexpr int64_t kLeastImagesForPixels = 100;
constexpr double kKeepWeight = 4;

/// The distance as a share of the target's own spread, so that every term weighs alike.
Tensor relative_distance(const Tensor& samples, const LowRankGaussian& wanted) {
  const Tensor spread = wanted.factor.square().sum() + (0.01 * wanted.mean.square().sum());
  return frechet_distance(samples.flatten(1), wanted) / spread.clamp_min(1e-3);
}

}  // namespace

ClassMatching::ClassMatching(const Generator& generator, const Network& trunk, const TaskData& data,
                             const Tensor& matched, Random random, const Engine& engine)
    : generator_(generator),
      before_(generator.clone()),
      trunk_(trunk),
      engine_(engine),
      kept_classes_(matched.logical_not().nonzero().flatten()) {
  const std::vector<Tensor> members = members_by_class(data.labels());
  for (const int64_t label : data.classes()) {
    if (!matched[label].item<bool>()) continue;
    const int64_t size = members[label].size(0);
    const Tensor chosen = random.fork(label).permutation(size).slice(0, 0, kImagesPerTarget);
    const Tensor input = to_input(data.batch(members[label].index_select(0, chosen)).images);
    Target target{label, LowRankGaussian::fit(forward(trunk, input, {engine}), kRank), {}};
    if (size >= kLeastImagesForPixels) {
      target.pixels = LowRankGaussian::fit(input.flatten(1), kRank);
    }
    targets_.push_back(std::move(target));
  }
}

Tensor ClassMatching::loss(const Step& step, Mode mode) const {
  const int64_t batch = step.batch;
  if (targets_.empty()) return at::zeros({}, engine_.device());
  const int64_t per_class = std::min(kImagesPerClass, batch);
  const int64_t kept = kept_classes_.numel() > 0 ? per_class : 0;
  const int64_t groups = std::clamp<int64_t>((batch - kept) / per_class, 1, std::ssize(targets_));
  const int64_t matched = groups * per_class;
  const auto target = [&](int64_t group) -> const Target& {
    return targets_[((step.turn * groups) + group) % std::ssize(targets_)];
  };

  const Tensor labels = at::empty({matched + kept}, at::kLong);
  for (int64_t group = 0; group < groups; ++group) {
    labels.narrow(0, group * per_class, per_class).fill_(target(group).label);
  }
  if (kept > 0) {
    const Tensor drawn = step.random.fork("kept").integers({kept}, kept_classes_.numel());
    labels.slice(0, matched).copy_(kept_classes_.index_select(0, drawn));
  }
  const Tensor noise = step.random.fork("noise").normal({matched + kept, generator_.noise_size()});
  const auto images =
      generator_.generate(labels, noise, engine_, mode).split_with_sizes({matched, kept});

  const std::vector<Tensor> pixels = images[0].split(per_class);
  const std::vector<Tensor> features = forward(trunk_, images[0], {engine_}).split(per_class);
  Tensor loss = at::zeros({}, engine_.device());
  for (int64_t group = 0; group < groups; ++group) {
    const Target& wanted = target(group);
    loss = loss + (relative_distance(features[group], wanted.features) / groups);
    if (wanted.pixels) loss = loss + (relative_distance(pixels[group], *wanted.pixels) / groups);
  }
  if (kept == 0) return loss;
  const Tensor old = before_.generate(labels.slice(0, matched), noise.slice(0, matched), engine_);
  return loss + (kKeepWeight * at::l1_loss(images[1], old));
}

}  // namespace reverie
