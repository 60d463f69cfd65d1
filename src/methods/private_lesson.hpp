#pragma once

#include "methods/feature_reader.hpp"
#include "stats/ledger.hpp"

namespace reverie {

struct PrivacyOptions {
  double epsilon = 0;  ///< 0 is off.
  double delta = 1e-5;
  bool keeps_small_classes = false;
};

/// `before` with the task's differentially private statistics. The findings get only the released
/// counts. Throws if the noise would drown a class, unless the options keep those.
Ledger add_privately(const Ledger& before, const Task& task, const FeatureReader& reader,
                     const PrivacyOptions& options);

}  // namespace reverie
