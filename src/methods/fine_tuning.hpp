#pragma once

#include "methods/input_options.hpp"
#include "methods/method.hpp"
#include "nets/classifier.hpp"
#include "train/consolidation.hpp"

namespace reverie {

/// One classifier, trained on each task in turn. As it stands it is `naive`; the regularised
/// baselines change how it trains.
class FineTuning : public Method {
 public:
  explicit FineTuning(Budget budget);

  void declare(OptionTable& table) override;
  ImageShape input_shape(ImageShape native) const override;
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  void learn(const Task& task) override;
  Tensor logits(const Tensor& images, const Engine& engine) const override;
  Slots slots() override;

 protected:
  /// [images, 1 + classes]. Those outside the task's softmax are pushed far down.
  Tensor task_logits(const Task& task, const Tensor& input, const Pass& pass) const;

  /// Cross-entropy on the task's images.
  Supervised supervised(const Task& task);

  /// Row 0 of its head is a spare class, from which new ones are copied. The papers' baselines
  /// have all their outputs from the start, and this is the same without knowing how many.
  Classifier classifier_;

 private:
  InputOptions input_;
  std::string backbone_ = "resnet";
  int64_t width_;
  int64_t hidden_ = 128;
  std::string softmax_ = "all";
  Schedule schedule_;
};

}  // namespace reverie
