#pragma once

#include "learner/model.hpp"

namespace reverie {

/// What a model makes of some images, on the CPU.
struct Observed {
  Tensor labels;    ///< Positions among the model's classes, or -1 for a class that it lacks.
  Tensor margins;   ///< How far the own logit, or else the best, stands above the rest.
  Tensor features;  ///< Undefined, as the next is, unless the model keeps statistics.
  Tensor novelty;

  /// `images` are bytes.
  static Observed of(const Model& model, const Tensor& images, const Tensor& labels,
                     const Engine& engine);

  static Observed joined(const std::vector<Observed>& parts);
};

/// Fills in how well each attack tells `members` from as many `others`, and how many are exposed.
void attack_membership(Audit& audit, const Model& model, const Observed& members,
                       const Observed& others);

}  // namespace reverie
