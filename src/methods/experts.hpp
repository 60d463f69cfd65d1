#pragma once

#include "nets/plain_net.hpp"
#include "stats/statistics.hpp"
#include "train/turn_training.hpp"

namespace reverie {

/// A small network for each task, which votes for or against each class that the task brought. It
/// starts as a copy of the one before, and never changes afterwards.
class Experts {
 public:
  explicit Experts(Schedule schedule) : schedule_(schedule) {}

  void declare(OptionTable& table);
  void build(ImageShape input);
  void grow(int64_t classes);

  int64_t count() const;
  bool are_trained() const { return schedule_.total_steps(1) > 0; }
  void learn(const Task& task, const TurnTraining& training);

  /// Sets how the votes are weighed, from the classes' images.
  void calibrate(const Tensor& counts);

  /// From the input to its features, followed by the votes. `head` chooses whom to consult.
  Network features_and_votes(const Network& features, const Quadratic& head) const;

  /// `head`, for its features followed by the votes.
  Quadratic with_votes(const Quadratic& head) const;

  void append(const Experts& other);

  /// A joined class gets no vote, and an expert goes with the last of its classes.
  void regroup(const ClassGroups& groups);

  Slots slots();

  /// Format 1 held its calibration in code.
  void upgrade_format_1(NamedTensors& tensors, const Tensor& counts);

 private:
  int64_t values_of_one() const;

  /// The classes of each expert that votes, by its number.
  std::map<int64_t, Tensor> constituencies() const;

  /// A network for each of those, from the input to its votes.
  std::vector<Network> voting_networks() const;

  /// A copy, in fp32.
  PlainNet expert(int64_t index) const;

  Schedule schedule_;
  int64_t width_ = 48;
  double coarse_share_ = 0.7;
  double weight_ = 0.8;
  int64_t consulted_ = 5;

  ImageShape input_;
  Tensor networks_;  ///< All their tensors end to end, in fp16.
  Tensor voters_;    ///< For each class, which expert votes on it, from 1. 0 is none.
  Linear votes_;     ///< From that expert's features for the four turns.
  Tensor lifts_;     ///< Added to each class's vote.
  Tensor repeated_;  ///< [1]: the share of the votes that only repeats what the head knows.
};

}  // namespace reverie
