#pragma once

#include <nlohmann/json.hpp>

#include "reverie/experiment.hpp"
#include "reverie/results.hpp"
#include "store/files.hpp"

namespace reverie {

/// Where UMAP puts the weights generated for one test image.
struct WeightPoint {
  double x = 0;
  double y = 0;
  std::string label;
};

/// Images by true class, and then by predicted class.
using Confusion = std::map<std::string, std::map<std::string, std::int64_t>>;

/// What was measured after one task.
struct TaskRecord {
  std::vector<double> accuracies;  ///< On each task of the stream, those to come included.
  double train_accuracy = 0;       ///< On this task's training images.
  std::map<std::string, std::int64_t> train_images;  ///< Of each class, in this task.
  Confusion confusion;                               ///< Over the test images of the tasks so far.
  std::vector<WeightPoint> weights;
  double seconds = 0;            ///< To learn, without scoring.
  double processor_seconds = 0;  ///< The same, summed over threads and without waiting.
  double scoring_seconds = 0;
  std::int64_t bytes = 0;  ///< Of the model file.

  /// In natural order.
  std::vector<ClassScore> per_class() const;

  /// The mean over images.
  double accuracy() const;
};

/// One variant on one stream with one seed.
struct RunRecord {
  std::string stream;
  std::string variant;
  std::uint64_t seed = 0;
  ModelInfo model;
  std::vector<TaskRecord> tasks;
  fs::path stem;  ///< Of its files.

  fs::path file(const std::string& suffix) const { return stem.string() + suffix; }
};

/// The finished tasks that a file holds; none if it does not exist.
std::vector<TaskRecord> load_tasks(const fs::path& path);
void save_tasks(const fs::path& path, const std::vector<TaskRecord>& tasks);

/// Writes results.json, summary.csv, matrix.csv and classes.csv for finished runs.
std::vector<Summary> write_results(const fs::path& folder, const std::vector<RunRecord>& runs);

}  // namespace reverie
