#pragma once

#include "methods/method.hpp"
#include "train/discriminant.hpp"

namespace reverie {

/// A discriminant on features that stay as they are. All that it knows is sums over images,
/// so it forgets nothing, and its classes can be merged, joined and dropped.
class ClosedForm : public Method {
 public:
  void declare(OptionTable& table) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  Network network(const Engine& engine) const override;
  Tensor unknown(const Tensor& features) const override;
  std::optional<Memory> memory(const Engine& engine) const override;
  Slots slots() override;

  /// Adds the classes of another model of the same method. Throws if their features differ.
  virtual void append(const ClosedForm& other);

  /// Also solves the head again.
  virtual void regroup(const ClassGroups& groups);

 protected:
  explicit ClosedForm(double held_out) : held_out_(held_out) {}

  virtual Network features(const Engine& engine) const = 0;
  virtual bool has_features_of(const ClosedForm& other) const = 0;

  /// Whether the features were made from scratch, and so keep nearly all of an image.
  virtual bool is_from_scratch() const = 0;

  /// `directions` is how many of its own each class keeps.
  void start(int64_t features, int64_t directions = 0);

  /// Adds the task's images and solves the head. It must be the task's last work.
  void add_images(const Task& task);

  double held_out_;
  ClassStatistics statistics_;
  Discriminant head_;

 private:
  bool is_veiled() const { return veiled_ && is_from_scratch(); }
  Discriminant solve(const ClassStatistics& statistics) const;

  double shrinkage_ = 0;
  bool veiled_ = true;
  double unknown_distance_ = 1.55;
};

}  // namespace reverie
