#pragma once

#include "methods/turn_training.hpp"
#include "nets/plain_net.hpp"

namespace reverie {

/// A small network for each task, which votes for or against each class that the task brought. It
/// starts as a copy of the one before, and never changes afterwards.
class Experts {
 public:
  explicit Experts(Schedule schedule) : schedule_(schedule) {}

  void declare(OptionTable& table);
  void build(ImageShape input);
  void grow(int64_t classes);

  bool are_trained() const { return schedule_.total_steps(1) > 0; }
  void learn(const Task& task, const TurnTraining& training);

  /// `features` and then `head`, with the votes added to its logits. `counts` are the classes'
  /// images.
  Network beside(const Network& features, const Quadratic& head, const Tensor& counts) const;

  void append(const Experts& other);

  /// A joined class gets no vote, and an expert goes with the last of its classes.
  void regroup(const ClassGroups& groups);

  Slots slots();

 private:
  int64_t values_of_one() const;
  int64_t count() const;

  /// A copy, in fp32.
  PlainNet expert(int64_t index) const;

  Schedule schedule_;
  int64_t width_ = 48;
  double weight_ = 0.8;

  ImageShape input_;
  Tensor networks_;  ///< All their tensors end to end, in fp16.
  Tensor voters_;    ///< For each class, which expert votes on it, from 1. 0 is none.
  Linear votes_;     ///< From that expert's features for the four turns.
};

}  // namespace reverie
