#pragma once

#include "core/option_table.hpp"
#include "train/task.hpp"

namespace reverie {

inline constexpr int64_t kTurns = 4;
inline constexpr int64_t kLeastImagesToTrain = 8;

struct TurnOptions {
  int64_t class_draws = 20000;
  int64_t shift = 2;
  bool turns = true;
  bool mirror = true;
  double muon_rate = 55;

  void declare(OptionTable& table);
};

/// Trains networks to name both the class of an image and the quarter turn that it was given. That
/// takes knowing the whole shape of each class, so it teaches features that serve other classes
/// too, even from one class, and it fails on images of other classes, which gives them away.
class TurnTraining {
 public:
  /// `members` are the images to use, by class. `describe` gives features that differ for a mirror
  /// image.
  TurnTraining(const Task& task, const std::vector<Tensor>& members, const Network& describe,
               const TurnOptions& options);

  /// Those with enough images that a network would not merely memorise them.
  const std::vector<int64_t>& classes() const { return classes_; }

  /// Whether any class is also shown mirrored.
  bool mirrors() const { return symmetric_.any().item<bool>(); }

  /// Returns a head on `network`'s `features` outputs, with the row kTurns x class + turn, where
  /// the class is a position in classes(). A small task gets fewer steps than `schedule` has.
  /// The first `coarse_share` of them see the images at half size: progressive resizing.
  Linear train(const std::string& name, const Network& network, const Slots& state,
               int64_t features, Schedule schedule, double coarse_share = 0) const;

  /// Some of the images, with as many of each class. The labels are positions in classes().
  Batch sample(int64_t count) const;

 private:
  const Task& task_;
  TurnOptions options_;
  std::vector<int64_t> classes_;
  Tensor images_;  ///< Positions in the task.
  Tensor labels_;
  Tensor symmetric_;
  int64_t draws_ = 0;
};

}  // namespace reverie
