#pragma once

#include "learner/model.hpp"

namespace reverie {

/// Finds the images of a task that a model has already learned in the same class. An image has up
/// to three marks, which are tried from the cheapest: its file's place, size and times; the file's
/// bytes; and its pixels.
class Screening {
 public:
  /// Unless it `keeps_marks`, only whole classes are recognised, by their fingerprints.
  Screening(const Model& model, bool keeps_marks);

  /// Without the files that it knows. It decodes none.
  Dataset unseen_files(const Dataset& task);

  /// For each image, whether it is new. `names` are the classes that the labels stand for.
  Tensor unseen_pixels(const TaskData& data, const std::vector<std::string>& names);

  /// Adds the images to the record, once they have been learned.
  void remember(const TaskData& data, SeenImages& seen) const;

  int64_t skipped() const { return skipped_; }

  /// The tag that all the skipped images were learned under, if there is just one.
  std::optional<std::string> only_tag() const;

  /// Warns of what was left out, of images that were learned as another class, and of classes whose
  /// earlier images it cannot recognise.
  void report(const TaskData& data, const std::vector<std::string>& names,
              const Engine& engine) const;

 private:
  /// Whether any of the batches is of the class `name`. If so, its `images` count as skipped.
  bool skips(const std::vector<std::string>& batches, const std::string& name, int64_t images = 1);

  const Model& model_;
  bool keeps_marks_;
  Fingerprints known_;
  std::map<std::pair<int, int64_t>, std::vector<Secret>> file_marks_;  ///< By source and index.
  int64_t skipped_ = 0;
  std::set<std::pair<std::string, std::string>> met_;  ///< The fingerprint and class of each batch.
  std::map<std::pair<std::string, std::string>, int64_t> relabelled_;  ///< By new and old class.
};

}  // namespace reverie
