#include "methods/papers/training_options.hpp"

namespace reverie {

Schedule planned(const TrainingPlan& plan, Schedule tuned, int64_t patience,
                 int64_t published_batch) {
  Schedule schedule = tuned;
  if (plan.is_published())
    schedule = {
        .steps = tuned.steps, .batch = published_batch, .rate = 1e-4, .decay = false, .beta1 = 0.5};
  if (plan.budget != Budget::paper) return schedule;
  schedule.steps = 0;
  schedule.epochs = 1000;
  schedule.patience = patience;
  return schedule;
}

TrainingOptions TrainingOptions::of_dfgr(const TrainingPlan& plan) {
  const bool quick = plan.budget == Budget::quick;
  return {.plan = plan,
          .width = plan.is_published() ? 32 : 16,
          .first = planned(plan, {.steps = quick ? 400 : 2000}, 50, 128),
          .later = planned(plan, {.steps = quick ? 250 : 700}, 50, 128)};
}

TrainingOptions TrainingOptions::tuned(double rate, double head_rate_factor) const {
  if (plan.is_published()) return *this;
  TrainingOptions changed = *this;
  changed.later.rate = rate;
  changed.head_rate = head_rate_factor;
  return changed;
}

void TrainingOptions::declare(OptionTable& table) {
  plan.declare(table);
  input.declare(table);
  table.add("classifier.width", width, {1, 128}, "Channels of the first block.").fixed();
  first.declare(table, "classifier");
  later.declare(table, "retrain");
  table.add("retrain.head_rate", head_rate, {0, 1e6},
            "The head's rate, as a multiple of retrain.rate.");
  table.add("retrain.freeze_norms", freeze_norms, "Batch norm keeps the first task's moments.");
}

}  // namespace reverie
