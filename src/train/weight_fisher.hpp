#pragma once

#include "nets/weight_generator.hpp"
#include "train/importance.hpp"

namespace reverie {

/// EWGN's clipped Fisher information (section 4): adds `weight` times the sum, over `images`, of
/// the squared gradient of the summed log of the generated weights, each clipped to
/// [clip, 1 - clip].
void add_weight_fisher(Importance& importance, WeightGenerator& generator, const Tensor& images,
                       double clip, double weight, const Engine& engine);

}  // namespace reverie
