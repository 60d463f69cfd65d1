#pragma once

#include <cstdint>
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
  double accuracy = 0;                ///< Mean over images.
  double balanced_accuracy = 0;       ///< Mean over the classes in `per_class`.
  std::vector<ClassScore> per_class;  ///< The classes that the data holds.
  std::vector<std::string> labels;    ///< The model's classes, then the data's unknown ones.
  std::vector<std::vector<std::int64_t>> confusion;  ///< [true][predicted], ordered as `labels`.
};

struct TaskInfo {
  std::vector<ClassCount> classes;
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
