#pragma once

#include "train/importance.hpp"
#include "train/loop.hpp"

namespace reverie {

struct ConsolidationOptions {
  double strength = 0;
  double plasticity = 0.95;
  int64_t images = 4096;

  void declare(OptionTable& table);
  void declare_sample(OptionTable& table);
};

/// The loss of one step, and the share of its batch that was classified rightly.
struct StepResult {
  Tensor loss;
  Tensor accuracy;

  static StepResult of(const Tensor& logits, const Tensor& labels);
};

/// A phase of supervised training, before any penalty.
struct Supervised {
  std::string name;
  Schedule schedule;
  int64_t epoch_images;
  Slots state;
  std::function<StepResult(const Step&)> step;
  std::function<void()> on_gradients = {};  ///< Sees them before any penalty's are added.
  std::function<void(const Step&)> after_step = {};

  Phase phase() const;
};

/// Trains with the elastic penalty (strength / 2) x sum of importance x (value - old value)^2.
///
/// Unless the options fix it, the strength is the highest that still lets the task be learned. A
/// short free trial finds the accuracy within reach; the strength then rises while batches score
/// above `plasticity` times that, and falls while they score below.
void train_consolidated(const Supervised& task, Importance& importance,
                        const ConsolidationOptions& options, Random random, const Engine& engine);

}  // namespace reverie
