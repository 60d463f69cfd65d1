#pragma once

#include "methods/papers/replay_method.hpp"

namespace reverie {

/// Replay from a generator that is told no class: the classifier as it was, the teacher, says what
/// each generated image shows. Each task ends by training a generator on that classifier.
class TeacherReplay : public ReplayMethod {
 public:
  void declare(OptionTable& table) override;
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  void learn(const Task& task) override;
  Tensor dream(int64_t per_class, Random random, const Engine& engine) const override;

 protected:
  using ReplayMethod::ReplayMethod;

  /// What the frozen classifier makes of a batch from the generator.
  struct Dreamed {
    Tensor images;
    Tensor features;
    Tensor logits;
    std::vector<NormObservation> norms;
  };

  /// A step's real images, followed by as many generated ones.
  struct Lesson {
    const TaskClasses& classes;
    Tensor labels;  ///< Of the real images.
    Tensor features;
    const Linear& old_head;
    Tensor old_logits;  ///< The teacher's, over the old classes.
  };

  virtual Tensor generator_loss(const Dreamed& dreamed) const = 0;
  virtual Tensor classifier_loss(const Lesson& lesson) const = 0;

 private:
  Tensor sample(int64_t count, Random random, const Engine& engine) const;
  void retrain(const Task& task);

  bool restarts_ = !common_.training.plan.is_published();
  ImageShape input_;
};

}  // namespace reverie
