#pragma once

#include "methods/method.hpp"
#include "methods/papers/training_options.hpp"
#include "nets/classifier.hpp"
#include "nets/generator.hpp"

namespace reverie {

/// The options that all methods with an image generator have.
struct ReplayOptions {
  TrainingOptions training;
  int64_t generator_width = 32;
  Schedule generator;
  int64_t pool = 60000;
  double truncation = 0.9;
  bool shares_pass = false;

  /// What `dfgr` and its baselines get. Half of a later step's images are replayed.
  static ReplayOptions of_dfgr(const TrainingPlan& plan);

  void declare(OptionTable& table);
};

/// A classifier, and a generator that stands in for old images.
class ReplayMethod : public Method {
 public:
  Abilities abilities() const override { return {.grows_by_task = false}; }
  ImageShape input_shape(ImageShape native) const override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  Network network(const Engine& engine) const override;
  Tensor dream(int64_t per_class, Random random, const Engine& engine) const override;
  Slots slots() override;

 protected:
  explicit ReplayMethod(ReplayOptions options) : common_(std::move(options)) {}

  /// Trains the classifier on the task's images alone.
  void train_first(const Task& task,
                   const std::function<Tensor(const Tensor& logits, const Tensor& labels)>& loss);

  /// In retraining: of the real images, and then of the replayed ones. Both are given as bytes.
  Tensor features_with_replay(const Tensor& real, const Tensor& replayed,
                              const Engine& engine) const;

  void train_generator(const Task& task, const std::function<Tensor(const Step&)>& loss);

  ReplayOptions common_;
  Classifier classifier_;
  Generator generator_;
};

}  // namespace reverie
