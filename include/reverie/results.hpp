#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reverie/dataset.hpp"
#include "reverie/operating_point.hpp"
#include "reverie/options.hpp"

namespace reverie {

struct Guess {
  std::string label;
  double confidence = 0;
};

/// Two maps over an image, as rows x columns values that cover all of it.
struct Explanation {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<float> evidence;         ///< For the answer and against the other classes, in logits.
  std::vector<float> novelty;          ///< What each patch adds to it. Empty if the model has none.
  std::filesystem::path picture = {};  ///< The file that shows both, if one was written.
};

struct Prediction {
  std::string input;       ///< A path, or "file#index" for an image inside a file.
  std::vector<Guess> top;  ///< Most probable first. Empty if the image could not be read.
  std::string error;       ///< Why it could not be read.
  /// Whether the image is unlike every class. `analytic` and `dfgr-plus` judge this.
  std::optional<bool> unknown = {};
  /// Its distance from the nearest class, where 1 is the limit beyond which it is unknown.
  std::optional<double> novelty = {};
  /// Whether a person should check the answer, if the operating point has a least confidence.
  std::optional<bool> review = {};
  std::optional<Explanation> explanation = {};  ///< From Learner::explain().
};

/// What a model's encoder makes of some images.
struct Features {
  std::int64_t length = 0;  ///< Of one vector.
  /// The first so many values are the last layer's. Give it as `backbone.width` to learn from them.
  std::int64_t width = 0;
  std::vector<float> values;  ///< images x length
  std::vector<std::string> inputs;
  std::vector<std::string> labels;  ///< "" for an image without a class.

  /// Writes an .npz with the arrays `features`, `width`, `inputs` and, if every image has one,
  /// `labels`. Dataset::open() reads it as vectors.
  void save(const std::filesystem::path& npz) const;
};

struct ClassScore {
  std::string name;
  std::int64_t images = 0;
  std::int64_t correct = 0;
  bool known = true;  ///< False if the model has not learned it; its images count as wrong.
  std::int64_t predicted = 0;  ///< Images of any class that got this answer.

  /// Also called recall.
  double accuracy() const { return static_cast<double>(correct) / static_cast<double>(images); }

  std::optional<double> precision() const {
    if (predicted == 0) return std::nullopt;
    return static_cast<double>(correct) / static_cast<double>(predicted);
  }
};

/// Some answers, chosen by their confidence.
struct AnswerGroup {
  std::int64_t images = 0;
  double confidence = 0;
  double accuracy = 0;
};

struct Mistake {
  std::int64_t image = 0;  ///< Its position among the data's labelled images.
  std::string truth;
  Guess guess;
};

/// How many images of one class got one answer. Both are positions in Evaluation::labels.
struct ConfusionCell {
  std::int64_t truth = 0;
  std::int64_t predicted = 0;
  std::int64_t images = 0;
};

struct Evaluation {
  static constexpr std::size_t kMostLabelsInMatrix = 1000;

  std::int64_t images = 0;
  double accuracy = 0;           ///< Mean over images.
  double balanced_accuracy = 0;  ///< Mean over the classes in `per_class`.
  /// The expected gap between confidence and accuracy, over 15 equal bins of confidence.
  double calibration_error = 0;
  std::vector<ClassScore> per_class;  ///< The classes that the data holds.
  std::vector<std::string> labels;    ///< The model's classes, then the data's unknown ones.
  /// [true][predicted], ordered as `labels`. Empty if there are over kMostLabelsInMatrix.
  std::vector<std::vector<std::int64_t>> confusion;
  std::vector<Mistake> mistakes;     ///< The 24 most confident, in falling order.
  std::vector<ConfusionCell> cells;  ///< Those of the matrix that are not 0, at any size.
  /// Those of the 15 bins that are not empty, with their mean confidence.
  std::vector<AnswerGroup> reliability;
  /// All answers of at least some confidence, for up to 50 falling confidences.
  std::vector<AnswerGroup> coverage;
  /// The answers that are not marked for review, if the operating point has a least confidence.
  std::optional<AnswerGroup> unreviewed;
};

/// What a model gives away about the images that it learned.
struct Audit {
  /// How well training images can be told from held-out ones, by the attack that does best. 0.5 is
  /// chance.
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
  std::map<std::string, double> attacks = {};  ///< The AUC of each.
  /// The AUC for someone who also has other images of each class to compare its mean with.
  std::optional<double> informed_auc = {};
  std::int64_t exposed = 0;  ///< Training images whose features are, nearly, a stored mean.
  std::string verdict = {};  ///< All of this, in plain words.
};

/// How often the model, as it is now, names a new image of a class rightly.
struct Estimate {
  double accuracy = 0;
  double low = 0;  ///< Of a 95% interval.
  double high = 1;
  std::int64_t images = 0;         ///< How many held-out images the evidence is worth.
  std::string confused_with = {};  ///< The class that takes most of the rest, if any does.
};

/// A class whose estimate a task lowered.
struct Loss {
  std::string name;
  double before = 0;
  double after = 0;
  std::string confused_with = {};
};

/// One class's part in one task.
struct LearnedClass {
  std::string name;
  std::int64_t images = 0;
  std::string fingerprint = {};  ///< One hash over all those images, to notice them if they return.
  /// Of a new class, under `analytic` and `dfgr-plus`: images scored before they were learned.
  std::int64_t held_out = 0;
  std::int64_t correct = 0;
  std::string collides_with = {};    ///< An older class that took many of them.
  std::int64_t distinct_images = 0;  ///< With near-duplicates counted once.
  /// What feature replay expected of the held-out images, or -1.
  std::int64_t expected_per_mille = -1;
  std::optional<Estimate> estimate = {};  ///< Of the whole class, today.
};

struct TaskInfo {
  std::vector<LearnedClass> classes;
  std::string tag = {};   ///< The name that it can be forgotten by, if it has one.
  std::string date = {};  ///< Of a tagged task, in UTC: 2027-01-31.
  bool founding = false;  ///< It was a model's first, which an encoder from scratch learns from.
  bool shaped_corrections = false;  ///< Images outside its tag were corrected with its help.
  // Only Learner::learn() gives these.
  std::int64_t skipped = 0;  ///< Images that the model had learned before.
  std::vector<Loss> losses = {};
  /// Of a small task's images: those that needed more weight to be answered rightly, and those that
  /// are answered wrongly even now.
  std::int64_t corrected = 0;
  std::int64_t still_wrong = 0;
};

struct TagInfo {
  std::string name;
  std::string date;  ///< Of its first task.
  std::vector<ClassCount> classes = {};
};

/// What a differentially private model has spent.
struct PrivacySpent {
  double epsilon = 0;  ///< For an image that was given once.
  double delta = 0;
  std::int64_t tasks = 0;          ///< With any that were forgotten since.
  double epsilon_if_repeated = 0;  ///< For an image that was given in every one of them.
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
  std::map<std::string, Estimate> estimates = {};  ///< By class, where there is any evidence.
  bool judges_novelty = false;                     ///< Whether predictions say `unknown`.
  bool predicts_only = false;                      ///< See Learner::export_predictor().
  std::vector<TagInfo> tags = {};
  std::optional<PrivacySpent> privacy = {};
  PixelOptions pixels = {};  ///< With the range that it has measured, if any.
  OperatingPoint operating_point = {};
};

}  // namespace reverie
