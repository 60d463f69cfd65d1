#include "train/replay.hpp"

namespace reverie {

ReplayPool::ReplayPool(const Generator& generator, int64_t classes, int64_t images,
                       double truncation, Random random, const Engine& engine)
    : per_class_(std::max<int64_t>(8, images / classes)) {
  const Tensor labels = at::arange(classes, engine.device()).repeat_interleave(per_class_);
  all_ = {generator.sample(labels, truncation, random, engine), labels};
}

Tensor ReplayPool::draw(const Tensor& class_weights, int64_t count, Random random) const {
  const Tensor classes = random.fork("class").choices(class_weights, count);
  const Tensor within = random.fork("image").integers({count}, per_class_);
  return (classes * per_class_) + upload(within, classes.device());
}

ReplayAdjustment::ReplayAdjustment(int64_t classes, at::Device device)
    : probabilities_(at::ones({classes}, device) / classes),
      loss_sums_(at::zeros({classes}, device)),
      counts_(at::zeros({classes}, device)) {}

void ReplayAdjustment::observe(const Tensor& losses, const Tensor& labels) {
  add_by_class(loss_sums_, labels, losses.detach());
  add_by_class(counts_, labels, at::ones_like(losses));
}

void ReplayAdjustment::adjust() {
  const Tensor mean_losses = loss_sums_ / counts_.clamp_min(1);
  // Adding the mean keeps every class above half its even share.
  const Tensor weights = mean_losses + mean_losses.mean() + 1e-30;
  probabilities_.copy_(weights / weights.sum());
  loss_sums_.zero_();
  counts_.zero_();
}

Slots ReplayAdjustment::slots() {
  return {{"replay.probabilities", &probabilities_},
          {"replay.loss_sums", &loss_sums_},
          {"replay.counts", &counts_}};
}

}  // namespace reverie
