#pragma once

#include "methods/method.hpp"
#include "methods/papers/training_options.hpp"
#include "nets/classifier.hpp"
#include "train/consolidation.hpp"

namespace reverie {

/// One classifier, trained on each task in turn. As it stands it is `naive`; the other baselines
/// change how it trains.
class FineTuning : public Method {
 public:
  explicit FineTuning(const TrainingPlan& plan) : training_(TrainingOptions::of_dfgr(plan)) {}

  void declare(OptionTable& table) override;
  Abilities abilities() const override { return {.grows_by_task = false}; }
  ImageShape input_shape(ImageShape native) const override;
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  void learn(const Task& task) override;
  Network network(const Engine& engine) const override;
  Slots slots() override;

 protected:
  /// [images, 1 + classes] logits, with those outside the task's softmax pushed far down.
  Tensor within_task(const Task& task, const Tensor& logits) const;

  /// Trains on the task's images, by the schedule for its place. `step` gets a batch's input and
  /// its rows of the head.
  Supervised supervised(
      const Task& task,
      std::function<StepResult(const Tensor& input, const Tensor& rows, const Pass&)> step);

  /// The same with cross-entropy.
  Supervised supervised(const Task& task);

  TrainingOptions training_;
  std::string backbone_ = "resnet";
  std::string softmax_ = "all";
  /// Row 0 of its head is a spare class, from which new ones are copied. The papers' baselines
  /// have all their outputs from the start, and this is the same without knowing how many.
  Classifier classifier_;

 private:
  int64_t hidden_ = 128;
  int64_t layers_ = 1;
};

/// Fine-tuning with an elastic pull towards the weights after the last task. The methods differ in
/// how they judge a weight's importance, which adds up over the tasks.
class Elastic : public FineTuning {
 public:
  /// The published recipe has a fixed strength.
  Elastic(const TrainingPlan& plan, double published_strength) : FineTuning(plan) {
    if (plan.is_published()) options_.strength = published_strength;
  }

  void declare(OptionTable& table) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  Slots slots() override;

 protected:
  /// With the pull, unless the task is the first.
  void train(const Task& task, const Supervised& work);

  /// Adds the mean over a sample of images of a size of each one's own gradient for `objective`,
  /// which gets a batch's logits.
  void add_importance(const Task& task, GradientSize size,
                      const std::function<Tensor(const Tensor&, Random)>& objective);

  ConsolidationOptions options_;
  Importance importance_;
};

}  // namespace reverie
