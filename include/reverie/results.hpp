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
  /// Whether the image is unlike every class. `analytic` and `dfgr-plus` judge this.
  std::optional<bool> unknown = {};
};

struct ClassScore {
  std::string name;
  std::int64_t images = 0;
  std::int64_t correct = 0;
  bool known = true;  ///< False if the model has not learned it; its images count as wrong.

  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(images); }
};

struct Mistake {
  std::int64_t image = 0;  ///< Its position among the data's labelled images.
  std::string truth;
  Guess guess;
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
  std::vector<Mistake> mistakes;                     ///< The 24 most confident, in falling order.
};

/// What a model gives away about the images that it learned.
struct Audit {
  /// How well training images can be told from held-out ones, by the model's confidence or, if
  /// that does better, by its statistics. 0.5 is chance.
  double membership_auc = 0.5;
  std::int64_t images = 0;  ///< Of each set, with as many of each class.
  /// "generator", "statistics" (rebuilt from them), "generator and statistics" or "none".
  std::string drawn_from;
  std::int64_t drawn = 0;
  /// The share of drawn images whose nearest neighbour is a training image. 0.5 is chance.
  double nearer_to_training = 0.5;
  /// Drawn images that are under half as far from a training image as any held-out image is.
  std::int64_t copies = 0;
  // Medians of the root-mean-square distance, with pixels from 0 to 1.
  double drawn_to_training = 0;
  double drawn_to_held_out = 0;
  double held_out_to_training = 0;
};

/// One class's part in one task.
struct LearnedClass {
  std::string name;
  std::int64_t images = 0;
  std::string fingerprint = {};  ///< One hash over all those images, to notice them if they return.
  /// Of a new class, under `analytic` and `dfgr-plus`: images scored before they were learned.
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
