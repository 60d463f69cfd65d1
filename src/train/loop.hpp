#pragma once

#include <functional>

#include "core/engine.hpp"
#include "core/random.hpp"
#include "train/schedule.hpp"

namespace reverie {

struct Step {
  int64_t index;
  int64_t total;
  Random random;
};

/// One run of the training loop.
struct Phase {
  std::string name;
  Schedule schedule;
  int64_t epoch_images = 1;
  /// Every tensor that changes from step to step. The loop trains the trainable ones.
  Slots state;
  std::function<Tensor(const Step&)> loss;
  /// Runs after the optimiser, without gradients.
  std::function<void(const Step&)> after_step = {};
  /// Runs between backward and the optimiser, without gradients.
  std::function<void()> add_gradients = {};
};

/// All that a phase needs to go on from where it was.
struct PhaseState {
  int64_t steps_done = 0;
  NamedTensors tensors;
};

struct PhaseHooks {
  const PhaseState* resume = nullptr;
  /// Called between steps, with a function that captures the state.
  std::function<void(const std::function<PhaseState()>&)> offer_state = {};
};

/// The one training loop: backward, Adam, the rate's decay, early stopping, progress and
/// cancellation. Throws if the loss stops being finite.
void train(const Phase& phase, Random random, const Engine& engine, const PhaseHooks& hooks = {});

}  // namespace reverie
