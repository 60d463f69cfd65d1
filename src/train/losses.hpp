#pragma once

#include "core/tensor.hpp"

// Classification losses. Equation numbers are those of the DFGR paper.

namespace reverie {

/// Equation 1, for each image.
Tensor cross_entropies(const Tensor& logits, const Tensor& labels);

/// Equation 9, averaged. A `gamma` of 0 gives plain cross-entropy.
Tensor focal_loss(const Tensor& logits, const Tensor& labels, double gamma);

/// Balanced softmax (Ren et al., 2020): cross-entropy with each class's log count added to its
/// logit. A class without images counts as having one.
Tensor balanced_softmax_loss(const Tensor& logits, const Tensor& labels, const Tensor& counts);

/// Cross-entropy against the teacher's probabilities, both at `temperature`, less the teacher's
/// entropy. Averaged over images.
Tensor distillation_loss(const Tensor& logits, const Tensor& teacher_logits, double temperature);

/// Equation 10, with m the share of the classes that are old.
Tensor mixed_loss(const Tensor& real, const Tensor& replay, int64_t old_classes, int64_t classes);

}  // namespace reverie
