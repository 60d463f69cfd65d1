#pragma once

#include <nlohmann/json.hpp>

#include "reverie/experiment.hpp"
#include "reverie/results.hpp"
#include "store/files.hpp"

namespace reverie {

/// What was measured after one task.
struct TaskRecord {
  std::vector<double> accuracies;  ///< On each task of the stream, those to come included.
  double train_accuracy = 0;       ///< On this task's training images.
  std::map<std::string, std::int64_t>
      images;  ///< Test images of each class, over the tasks so far.
  std::map<std::string, std::int64_t> correct;  ///< How many of them were right.
  double seconds = 0;                           ///< To learn, without scoring.
  double scoring_seconds = 0;
  std::int64_t bytes = 0;  ///< Of the model file.
};

/// One variant on one stream with one seed.
struct RunRecord {
  std::string stream;
  std::string variant;
  std::uint64_t seed = 0;
  ModelInfo model;
  std::vector<TaskRecord> tasks;
};

/// The finished tasks that a file holds; none if it does not exist.
std::vector<TaskRecord> load_tasks(const fs::path& path);
void save_tasks(const fs::path& path, const std::vector<TaskRecord>& tasks);

/// Writes results.json, summary.csv, matrix.csv and classes.csv for finished runs.
std::vector<Summary> write_results(const fs::path& folder, const std::vector<RunRecord>& runs);

}  // namespace reverie
