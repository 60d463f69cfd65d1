#pragma once

// All that a method of your own needs: see docs/cpp.md. Link the target reverie::method.

#include <memory>

#include "data/sampler.hpp"
#include "encoders/input_options.hpp"
#include "methods/method.hpp"
#include "nets/classifier.hpp"
#include "train/losses.hpp"

namespace reverie {

using MethodFactory = std::function<std::unique_ptr<Method>(Budget)>;

/// Makes a method known to this process's learners, experiments and command line. Call it before
/// other threads use Reverie.
void register_method(MethodInfo info, MethodFactory make);

}  // namespace reverie
