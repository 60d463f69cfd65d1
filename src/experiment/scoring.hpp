#pragma once

#include "experiment/run_record.hpp"
#include "experiment/stream.hpp"
#include "reverie/learner.hpp"

namespace reverie {

/// A stream, and how far a learner has come in it.
struct Position {
  const std::vector<StreamTask>& tasks;
  std::size_t current;  ///< The task just learned.
  bool task_labels;
};

/// Scores the learner on every task.
TaskRecord score(const Learner& learner, const Position& position);
TaskRecord score(OutsideLearner& learner, const Position& position);

/// A UMAP of the weights generated for test images of the tasks so far. Empty for a method that
/// generates none.
std::vector<WeightPoint> map_weights(const Learner& learner, const Position& position,
                                     const Runtime& runtime);

}  // namespace reverie
