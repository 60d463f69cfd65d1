#pragma once

#include "methods/frozen_features.hpp"
#include "train/discriminant.hpp"

namespace reverie {

/// A linear discriminant on frozen features. All that it knows is sums over images, so it forgets
/// nothing, and its classes can be merged, joined and dropped.
class Analytic final : public Method {
 public:
  void declare(OptionTable& table) override;
  void settle(ImageShape native, const Engine& engine) override;
  ImageShape input_shape(ImageShape native) const override;
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  void learn(const Task& task) override;
  Network network(const Engine& engine) const override;
  Tensor unknown(const Tensor& features) const override;
  std::optional<Memory> memory(const Engine& engine) const override;
  Slots slots() override;
  bool only_sums() const override { return true; }

  /// Adds the other's classes after its own. Throws if their features differ.
  void append(const Analytic& other);

  /// Also solves the head again.
  void regroup(const ClassGroups& groups);

 private:
  Linear solve(const ClassStatistics& statistics) const;

  FrozenFeatures features_;
  double shrinkage_ = 0;
  bool veiled_ = true;
  double held_out_ = 0.2;
  double unknown_distance_ = 1.55;

  ClassStatistics statistics_;
  Linear head_;
};

}  // namespace reverie
