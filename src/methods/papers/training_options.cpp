#include "methods/papers/training_options.hpp"

namespace reverie {

Schedule paper_schedule(int64_t patience, int64_t batch) {
  return {.epochs = 1000,
          .patience = patience,
          .batch = batch,
          .rate = 1e-4,
          .decay = false,
          .beta1 = 0.5};
}

TrainingOptions TrainingOptions::of_dfgr(Budget budget) {
  if (budget == Budget::paper)
    return {.first = paper_schedule(50, 128), .later = paper_schedule(50, 128)};
  const bool quick = budget == Budget::quick;
  return {
      .width = 16, .first = {.steps = quick ? 400 : 2000}, .later = {.steps = quick ? 250 : 700}};
}

TrainingOptions TrainingOptions::tuned(double rate, double head_rate_factor,
                                       bool frozen_norms) const {
  if (later.steps == 0) return *this;
  TrainingOptions changed = *this;
  changed.later.rate = rate;
  changed.head_rate = head_rate_factor;
  changed.freeze_norms = frozen_norms;
  return changed;
}

void TrainingOptions::declare(OptionTable& table) {
  input.declare(table);
  table.add("classifier.width", width, {1, 128}, "Channels of the first block.").fixed();
  first.declare(table, "classifier");
  later.declare(table, "retrain");
  table.add("retrain.head_rate", head_rate, {0, 1e6},
            "The head's rate, as a multiple of retrain.rate.");
  table.add("retrain.freeze_norms", freeze_norms, "Batch norm keeps the first task's moments.");
}

}  // namespace reverie
