#include "train/inversion.hpp"

#include <cmath>

namespace reverie {

Tensor moment_distance(const Moments& found, const Moments& wanted) {
  return (found.mean - wanted.mean).norm() + (found.variance - wanted.variance).norm();
}

Tensor batch_norm_loss(const std::vector<NormObservation>& layers) {
  std::vector<Tensor> distances;
  distances.reserve(layers.size());
  for (const auto& [batch, running] : layers) distances.push_back(moment_distance(batch, running));
  return at::stack(distances).sum();
}

Moments merge_moments(const Moments& of_classes, const Tensor& labels) {
  const Tensor means = of_classes.mean.index_select(0, labels);
  const Tensor variances = of_classes.variance.index_select(0, labels);
  return {means.mean(0), variances.mean(0) + means.var(0, /*unbiased=*/false)};
}

Tensor diversity_loss(const Tensor& first, const Tensor& second) {
  const Tensor p = first.flatten(1).log_softmax(1);
  const Tensor q = second.flatten(1).log_softmax(1);
  // KL(p || q) + KL(q || p), in one sum.
  return -0.5 * ((p.exp() - q.exp()) * (p - q)).sum(1).mean();
}

Tensor diversity_loss(const Tensor& images, Random random) {
  const int64_t half = images.size(0) / 2;
  if (half == 0) return images.new_zeros({});
  const auto sample = [&](int64_t which) {
    const Tensor chosen =
        random.fork(which).permutation(half).slice(0, 0, std::max<int64_t>(1, 2 * half / 3));
    return images.index_select(0, upload(chosen + (which * half), images.device()));
  };
  return diversity_loss(sample(0), sample(1));
}

Tensor smoothing_loss(const Tensor& images) {
  // The authors' kernel is exp(-(d / 2)^2) at a distance of d pixels.
  const double side = std::exp(-0.25);
  Tensor blurred = images;
  for (const int64_t axis : {2, 3}) {
    // Not reflection_pad2d: on a GPU its gradient adds in any order.
    const Tensor before = at::cat({blurred.slice(axis, 1, 2), blurred.slice(axis, 0, -1)}, axis);
    const Tensor after = at::cat({blurred.slice(axis, 1), blurred.slice(axis, -2, -1)}, axis);
    blurred = blurred.add(before + after, side) / (1 + (2 * side));
  }
  return at::mse_loss(images, blurred);
}

Tensor batch_norm_divergence(const std::vector<NormObservation>& layers) {
  constexpr double kLeastVariance = 1e-8;
  std::vector<Tensor> divergences;
  divergences.reserve(layers.size());
  for (const auto& [batch, running] : layers) {
    const Tensor found = batch.variance + kLeastVariance;
    const Tensor wanted = running.variance + kLeastVariance;
    const Tensor spread = (wanted + (batch.mean - running.mean).square()) / found;
    divergences.push_back(((found / wanted).log() + spread - 1).mean() / 2);
  }
  return at::stack(divergences).mean();
}

Tensor confidence_loss(const Tensor& logits, double temperature) {
  return at::cross_entropy_loss(logits / temperature, logits.argmax(1));
}

Tensor balance_loss(const Tensor& logits) {
  const Tensor shares = logits.softmax(1).mean(0);
  return (shares * shares.clamp_min(1e-30).log()).sum();
}

Tensor variation_loss(const Tensor& images) {
  const int64_t height = images.size(2);
  const int64_t width = images.size(3);
  const auto step = [&](int64_t down, int64_t right) {
    const auto part = [&](int64_t top, int64_t left) {
      return images.narrow(2, top, height - down).narrow(3, left, width - std::abs(right)).mean();
    };
    return (part(0, right < 0 ? 1 : 0) - part(down, right > 0 ? 1 : 0)).abs();
  };
  return (step(0, 1) + step(1, 0) + step(1, 1) + step(1, -1)) / 4;
}

Tensor total_loss(const GeneratorLosses<Tensor>& terms, const GeneratorLosses<double>& weights) {
  return (weights.cross_entropy * terms.cross_entropy) + (weights.features * terms.features) +
         (weights.batch_norm * terms.batch_norm) + (weights.diversity * terms.diversity) +
         (weights.smoothing * terms.smoothing);
}

LowRankGaussian LowRankGaussian::fit(const Tensor& samples, int64_t rank) {
  const Tensor mean = samples.mean(0);
  const Tensor centred = (samples - mean) / std::sqrt(static_cast<double>(samples.size(0)));
  // There are fewer samples than values, so the small product gives the directions.
  const Tensor vectors = std::get<1>(at::linalg_eigh(centred.mm(centred.t()).to(at::kDouble)));
  return {mean, centred.t().mm(vectors.slice(1, -rank).to(centred.dtype()))};
}

Tensor frechet_distance(const Tensor& samples, const LowRankGaussian& wanted) {
  const Tensor mean = samples.mean(0);
  const Tensor centred = (samples - mean) / std::sqrt(static_cast<double>(samples.size(0)));
  // tr sqrt(AB) is the sum of the singular values of the product of the two factors.
  const Tensor product = centred.mm(wanted.factor).to(at::kDouble);
  const Tensor squares = at::linalg_eigvalsh(product.mm(product.t()).nan_to_num(0, 0, 0));
  // Centring makes the smallest one zero, where the root has no slope.
  const Tensor overlap =
      (squares.slice(0, 1).clamp_min(0) + 1e-12).sqrt().sum().to(samples.dtype());
  return (mean - wanted.mean).square().sum() + centred.square().sum() +
         wanted.factor.square().sum() - (2 * overlap);
}

}  // namespace reverie
