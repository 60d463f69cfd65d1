#include "train/losses.hpp"

namespace reverie {

Tensor cross_entropies(const Tensor& logits, const Tensor& labels) {
  return at::cross_entropy_loss(logits, labels, {}, at::Reduction::None);
}

Tensor focal_loss(const Tensor& logits, const Tensor& labels, double gamma) {
  const Tensor entropies = cross_entropies(logits, labels);
  // Clamped because a gamma below 1 has no finite slope where the prediction is certain.
  const Tensor missed = (-(-entropies).expm1()).clamp_min(1e-12);
  return (missed.pow(gamma) * entropies).mean();
}

Tensor balanced_softmax_loss(const Tensor& logits, const Tensor& labels, const Tensor& counts) {
  return cross_entropies(logits + counts.to(logits.options()).clamp_min(1).log(), labels).mean();
}

Tensor distillation_loss(const Tensor& logits, const Tensor& teacher_logits, double temperature) {
  const Tensor wanted = (teacher_logits / temperature).log_softmax(1);
  return (wanted.exp() * (wanted - (logits / temperature).log_softmax(1))).sum(1).mean();
}

Tensor mixed_loss(const Tensor& real, const Tensor& replay, int64_t old_classes, int64_t classes) {
  const double m = static_cast<double>(old_classes) / static_cast<double>(classes);
  return ((1 - m) * real) + (m * replay);
}

}  // namespace reverie
