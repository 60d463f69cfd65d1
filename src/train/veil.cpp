#include "train/veil.hpp"

#include "train/low_rank.hpp"

namespace reverie {
namespace {

constexpr int64_t kLeastImagesWithoutNoise = 10;
constexpr double kNoiseOverSignal = 2.5;  // For one image.

/// An eighth of the images, rising towards a third where many images hide each other.
int64_t rank_for(int64_t images) {
  return images < 2 * kLeastImagesWithoutNoise ? 0 : std::max(images / 8, (images - 625) / 3);
}

}  // namespace

Tensor main_directions(const Tensor& centred, Random secret, const Engine& engine) {
  const int64_t rank = std::min(rank_for(centred.size(0)), centred.size(1));
  if (rank == 0) return centred.slice(0, 0, 0);
  return mixed_rows(centred, rank, secret, engine.activations());
}

Tensor noise_for_mean(const Tensor& mean, int64_t images, Random secret) {
  if (images >= kLeastImagesWithoutNoise) return at::zeros_like(mean);
  // At a right angle to the mean and of a fixed length, so that its effect on distances is known.
  const Tensor drawn = secret.normal(mean.sizes()).to(mean.device());
  const Tensor across = drawn - (mean * (drawn.dot(mean) / mean.dot(mean).clamp_min(1e-12)));
  return across * (mean.norm() / across.norm().clamp_min(1e-12)) *
         (kNoiseOverSignal / static_cast<double>(images));
}

}  // namespace reverie
