#pragma once

#include "encoders/pretrained.hpp"
#include "methods/feature_reader.hpp"

namespace reverie {

struct AdaptationOptions {
  Schedule schedule = {.steps = 200, .batch = 16, .rate = 3e-3};
  int64_t blocks = 4;
  double seconds = 55;
  bool always_keeps = false;

  void declare(OptionTable& table);
};

/// Trains adapters on a sample of a model's first task, and gives them to the encoder if held-out
/// images show a gain. Otherwise it returns the sample's features, which need not be encoded again.
KnownFeatures adapt(PretrainedEncoder& encoder, const Task& task, const AdaptationOptions& options);

}  // namespace reverie
