#pragma once

#include "encoders/input_options.hpp"
#include "nets/network.hpp"
#include "train/schedule.hpp"

namespace reverie {

/// How a classifier is trained on its first task and on later ones.
struct TrainingOptions {
  InputOptions input = {};
  int64_t width = 32;
  Schedule first;
  Schedule later;
  double head_rate = 1;
  bool freeze_norms = false;

  /// What `dfgr` and all its baselines get. Each may then choose its own `later.rate`.
  static TrainingOptions of_dfgr(Budget budget);

  /// Uses these for later tasks, except under the paper's budget, which has its own.
  TrainingOptions tuned(double rate, double head_rate_factor, bool frozen_norms) const;

  void declare(OptionTable& table);

  Mode later_mode() const { return freeze_norms ? Mode::frozen_norms : Mode::training; }
};

/// The DFGR paper's schedule (section V).
Schedule paper_schedule(int64_t patience, int64_t batch);

}  // namespace reverie
