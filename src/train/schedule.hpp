#pragma once

#include <cstdint>
#include <string>

#include "core/option_table.hpp"

namespace reverie {

/// How long and how fast one network trains.
struct Schedule {
  std::int64_t steps = 0;
  std::int64_t epochs = 0;
  std::int64_t patience = 0;
  std::int64_t batch = 64;
  double rate = 1e-3;
  bool decay = true;
  double beta1 = 0.9;

  /// Declares the fields as "<prefix>.steps" and so on.
  void declare(OptionTable& table, const std::string& prefix);

  std::int64_t steps_per_epoch(std::int64_t images) const { return (images + batch - 1) / batch; }

  /// The most steps that training on `images` images takes.
  std::int64_t total_steps(std::int64_t images) const {
    return steps > 0 ? steps : epochs * steps_per_epoch(images);
  }
};

}  // namespace reverie
