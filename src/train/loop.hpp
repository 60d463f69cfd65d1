#pragma once

#include <functional>

#include "core/engine.hpp"
#include "core/random.hpp"
#include "data/sampler.hpp"
#include "train/schedule.hpp"

namespace reverie {

struct Step {
  int64_t index;
  int64_t total;
  Random random;
  // Ranks share a step's batch. With one rank these are the schedule's batch, and `index`.
  int64_t batch = 1;  ///< This rank's images.
  int64_t turn = 0;   ///< Counts the batches of all ranks.

  Tensor draw(Sampler& sampler) const { return sampler.indices(turn, batch); }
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
  Slots watched = {};    ///< Vectors to report with the loss.
  double muon_rate = 0;  ///< If not 0, convolutions learn by Muon, at this multiple of the rate.
};

/// The one training loop: backward, the mean over ranks, Adam, the rate's decay, early stopping,
/// checkpoints, progress and cancellation. Throws if the loss stops being finite.
void train(const Phase& phase, Random random, const Engine& engine);

}  // namespace reverie
