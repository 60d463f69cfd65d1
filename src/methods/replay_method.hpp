#pragma once

#include "methods/input_options.hpp"
#include "methods/method.hpp"
#include "nets/classifier.hpp"
#include "train/class_statistics.hpp"

namespace reverie {

/// The options that dfgr and dfgr-plus have in common.
struct ReplayOptions {
  InputOptions input = {};
  int64_t classifier_width = 32;
  int64_t generator_width = 32;
  Schedule first;  ///< The classifier's, on the first task.
  Schedule later;  ///< The classifier's, with replay.
  Schedule generator;
  double focal_gamma = 2;
  int64_t pool = 4096;
  double truncation = 0.9;

  void declare(OptionTable& table);
};

/// A classifier, statistics of its features, and a generator that stands in for old images.
class ReplayMethod : public Method {
 public:
  ImageShape input_shape(ImageShape native) const override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  Tensor logits(const Tensor& images, const Engine& engine) const override;
  Slots slots() override;
  const Generator* generator() const override { return &generator_; }

 protected:
  explicit ReplayMethod(ReplayOptions options) : common_(std::move(options)) {}

  /// Adds the task's images to the statistics.
  void measure_task(const Task& task);

  ReplayOptions common_;
  Classifier classifier_;
  Generator generator_;
  ClassStatistics statistics_;
};

/// What `trunk` makes of any number of images, given as bytes.
Tensor features_of(const Network& trunk, const Tensor& images, const Engine& engine);

}  // namespace reverie
