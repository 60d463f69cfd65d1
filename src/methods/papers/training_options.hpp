#pragma once

#include "encoders/input_options.hpp"
#include "methods/training_plan.hpp"
#include "nets/network.hpp"
#include "train/schedule.hpp"

namespace reverie {

/// How a classifier is trained on its first task and on later ones.
struct TrainingOptions {
  TrainingPlan plan;
  InputOptions input = {};
  int64_t width = 32;
  Schedule first;
  Schedule later;
  double head_rate = 1;
  bool freeze_norms = false;

  /// What `dfgr` and all its baselines get. Each may then choose its own `later.rate`.
  static TrainingOptions of_dfgr(const TrainingPlan& plan);

  /// Uses these for later tasks, except under the published recipe, which has its own.
  TrainingOptions tuned(double rate, double head_rate_factor) const;

  void declare(OptionTable& table);

  Mode later_mode() const { return freeze_norms ? Mode::frozen_norms : Mode::training; }
};

/// Our schedule or the DFGR paper's (section V), for as many steps as ours. The paper's budget
/// counts epochs instead, and stops early.
Schedule planned(const TrainingPlan& plan, Schedule tuned, int64_t patience,
                 int64_t published_batch);

}  // namespace reverie
