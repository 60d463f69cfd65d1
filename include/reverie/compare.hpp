#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reverie/dataset.hpp"
#include "reverie/options.hpp"

namespace reverie {

struct BackboneScore {
  std::string backbone;
  double balanced_accuracy = 0;  ///< By five-fold cross-validation on the sample.
  double error = 0;              ///< The standard error of that, from the sample's size.
  double milliseconds = 0;       ///< To read and encode one image.
  std::int64_t features = 0;
  std::int64_t images = 0;  ///< In the sample.
};

struct CompareOptions {
  /// Hugging Face names or folders. Empty takes DINOv2 small and base, and ResNet-18.
  std::vector<std::string> backbones = {};
  std::int64_t per_class = 40;  ///< The most images of a class to use.
  LearnerOptions learner = {};
};

/// Tries each backbone on a sample of labelled images, to choose one before a first task fixes it.
std::vector<BackboneScore> compare_backbones(const Dataset& images,
                                             const CompareOptions& options = {},
                                             const Runtime& runtime = {});

}  // namespace reverie
