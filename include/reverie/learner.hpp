#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reverie/dataset.hpp"
#include "reverie/error.hpp"
#include "reverie/options.hpp"
#include "reverie/results.hpp"

namespace reverie {

struct Model;

/// A classifier that learns one task at a time and keeps none of its images.
/// A call that throws leaves the learner as it was. Copies are cheap and independent.
/// Const members may run on several threads at once.
class Learner {
 public:
  explicit Learner(const LearnerOptions& options = {}, Runtime runtime = {});

  static Learner load(const std::filesystem::path& path, Runtime runtime = {});

  /// Changes options. Those of the head, and `backbone.embed`, take effect at once; the rest are
  /// for the tasks to come. The method and network sizes cannot change.
  void configure(const LearnerOptions& options);

  /// Learns new classes, more images of known ones, or both, and leaves out images that it has
  /// learned before. Returns no classes if that is all of them. With a `tag`, what the images add
  /// is kept apart for forget().
  TaskInfo learn(const Dataset& images, const std::string& tag = "");

  /// Replaces the operating point. False alarms and accuracy need `held_out` images, which it has
  /// not learned and does not keep.
  Tuning tune(const Targets& targets, const std::optional<Dataset>& held_out = {});

  /// The `top` most probable classes of each image, in input order.
  std::vector<Prediction> predict(const Dataset& images, int top = 1) const;

  /// The same, delivered as they come.
  void predict(const Dataset& images, int top,
               const std::function<void(Prediction)>& deliver) const;

  /// The same with each image's explanation. If a `folder` is given, it gets a PNG for each image.
  void explain(const Dataset& images, int top, const std::filesystem::path& folder,
               const std::function<void(Prediction)>& deliver) const;

  /// images x classes probabilities, with the classes as info() lists them.
  std::vector<double> probabilities(const Dataset& images) const;

  /// Each image's feature vector. Before the first task, they are those of the backbone that the
  /// options name.
  Features encode(const Dataset& images) const;

  /// Scores the model on labelled images. Classes are matched by name.
  /// If `among` names any classes, the model chooses only from those: a task label.
  Evaluation evaluate(const Dataset& images, const std::vector<std::string>& among = {}) const;

  /// Writes one HTML page on an evaluation of `images`, and its figures as SVG files into a folder
  /// of the page's name with "-figures" in place of ".html".
  void report(const Dataset& images, const Evaluation& evaluation,
              const std::filesystem::path& html) const;

  /// Compares what the model remembers with its training images and with others like them. Writes a
  /// PNG of the nearest pairs, if `sheet` is given.
  Audit audit(const Dataset& training, const Dataset& held_out,
              const std::filesystem::path& sheet = {}) const;

  /// Writes the classifier as one ONNX file, from images of any size to probabilities and novelty.
  /// With `int8` its weights take a byte each.
  void export_onnx(const std::filesystem::path& path, bool int8 = false) const;

  /// The same file's bytes.
  std::string onnx(bool int8 = false) const;

  /// Writes a model that gives the same answers and is far smaller, since it cannot learn. Throws
  /// rather than replace a model that can.
  void export_predictor(const std::filesystem::path& path) const;

  /// Writes a PNG with a labelled row of generated images for each class.
  void dream(const std::filesystem::path& png, int per_class = 12, std::uint64_t seed = 0) const;

  ModelInfo info() const;

  void rename_class(const std::string& from, const std::string& to);

  // The next five need the method `analytic` or `dfgr-plus`.

  /// Makes the classes one, together with `into` if that exists.
  void join_classes(const std::vector<std::string>& classes, const std::string& into);

  /// These two give the model that never saw the images, if they return nothing. Else they return
  /// what remains of them, in words, and warn of it.
  std::vector<std::string> drop_classes(const std::vector<std::string>& classes);
  std::vector<std::string> forget(const std::vector<std::string>& tags);

  /// Adds what a model with the same features has learned.
  void merge(const Learner& other);

  /// A learner with these features and settings and no classes, whose models can be merged with
  /// this one.
  Learner without_classes() const;

  /// Replaces the file atomically: it is the old model or the new one, never a part. The old one is
  /// kept as PATH.previous for undo(), unless it holds something that this learner has erased.
  /// PATH.seen records which images it has learned.
  void save(const std::filesystem::path& path) const;

  /// Writes the model and nothing else: no file beside it, and any checkpoint stays.
  void save_copy(const std::filesystem::path& path) const;

  /// What save_copy() writes.
  std::string bytes() const;

  /// Puts PATH.previous back in the place of the model file.
  static void undo(const std::filesystem::path& path);

  /// Deletes the model file and the files beside it.
  static void remove(const std::filesystem::path& path);

  /// For Reverie's own use. Throws before the first task.
  const Model& trained() const;

 private:
  Runtime runtime_;
  std::shared_ptr<const Model> model_;
};

/// Holds a model's path for one writer, from before load() until after save(), so that two
/// processes cannot lose each other's update. Throws if the path is taken or cannot be written.
class WriteLock {
 public:
  explicit WriteLock(const std::filesystem::path& model);
  WriteLock(const WriteLock&) = delete;
  WriteLock& operator=(const WriteLock&) = delete;
  ~WriteLock();

 private:
  std::filesystem::path path_;
  int descriptor_ = -1;
};

}  // namespace reverie
