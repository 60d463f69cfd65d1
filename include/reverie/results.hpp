#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "reverie/dataset.hpp"
#include "reverie/options.hpp"

namespace reverie {

struct Guess {
  std::string label;
  double confidence = 0;
};

struct Prediction {
  std::string input;       ///< A path, or "file#index" for an image inside a file.
  std::vector<Guess> top;  ///< Most probable first. Empty if the image could not be read.
  std::string error;       ///< Why it could not be read.
  /// Whether the image is unlike every class. Only `analytic` judges this.
  std::optional<bool> unknown = {};
};

struct ClassScore {
  std::string name;
  std::int64_t images = 0;
  std::int64_t correct = 0;
  bool known = true;  ///< False if the model has not learned it; its images count as wrong.

  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(images); }
};

struct Evaluation {
  std::int64_t images = 0;
  double accuracy = 0;           ///< Mean over images.
  double balanced_accuracy = 0;  ///< Mean over the classes in `per_class`.
  /// The expected gap between confidence and accuracy, over 15 equal bins of confidence.
  double calibration_error = 0;
  std::vector<ClassScore> per_class;  ///< The classes that the data holds.
  std::vector<std::string> labels;    ///< The model's classes, then the data's unknown ones.
  std::vector<std::vector<std::int64_t>> confusion;  ///< [true][predicted], ordered as `labels`.
};

/// One class's part in one task.
struct LearnedClass {
  std::string name;
  std::int64_t images = 0;
  std::string fingerprint = {};  ///< One hash over all those images, to notice them if they return.
  /// Of a new class, under `analytic`: images that were scored before they were learned.
  std::int64_t held_out = 0;
  std::int64_t correct = 0;
  std::string collides_with = {};  ///< An older class that took many of them.
};

struct TaskInfo {
  std::vector<LearnedClass> classes;
};

struct StoredPart {
  std::string name;
  std::int64_t bytes = 0;
};

struct ModelInfo {
  std::string method;
  std::string budget;
  std::uint64_t seed = 0;
  ImageShape input;  ///< Every image is converted to this.
  Settings settings;
  std::vector<ClassCount> classes;  ///< In the order learned, with the images seen in all tasks.
  std::vector<TaskInfo> tasks;
  std::vector<StoredPart> parts;
};

}  // namespace reverie
