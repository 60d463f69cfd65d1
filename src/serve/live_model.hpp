#pragma once

#include <array>
#include <mutex>

#include "reverie/learner.hpp"
#include "serve/worker.hpp"

namespace reverie::serving {

/// A model file, and the learner that is in it now. Readers keep the learner that they were given,
/// while one change at a time makes the next.
class LiveModel {
 public:
  struct Version {
    Learner learner;
    ModelInfo info = learner.info();

    bool is_trained() const { return !info.tasks.empty(); }

    /// Throws a Refusal before the first lesson.
    const Learner& trained() const;
  };

  struct Lesson {
    TaskInfo task;
    std::shared_ptr<const Version> after;
    std::vector<std::string> warnings;
  };

  LiveModel(std::filesystem::path path, LearnerOptions options, Runtime runtime);

  /// Loads the file again if another program has replaced it.
  std::shared_ptr<const Version> current();

  // Each of these returns once the file holds the change.

  Lesson learn(const Dataset& images, const std::string& tag);

  /// Returns what remains of the tags. Forgetting all of a model that only this server has taught
  /// deletes its files. Another's may have settings, such as an epsilon, that a new one would lack.
  std::vector<std::string> forget(const std::vector<std::string>& tags);

  void undo();
  bool can_undo();

 private:
  /// Differs for each file that takes the model's place. All 0 if there is none.
  using Stamp = std::array<std::int64_t, 4>;

  Stamp stamp() const;
  bool holds_first_lesson();
  std::shared_ptr<const Version> read() const;

  /// These two need `file_lock_`. The first throws if the file is no model.
  void follow_file();
  void publish(std::shared_ptr<const Version> version, const Stamp& of_file);

  /// Runs `change` on the latest version, while no other process can write.
  template <class Change>
  auto exclusively(const Change& change);

  std::filesystem::path path_;
  LearnerOptions options_;
  Runtime runtime_;

  std::mutex file_lock_;  ///< Held while the file and `version_` are brought into line.
  bool is_all_ours_ = false;
  std::mutex lock_;  ///< For the next four, and never held for long.
  std::shared_ptr<const Version> version_;
  Stamp followed_{};
  Stamp refused_{};  ///< Of a file that is no model.
  Stamp created_{};  ///< Of the file that our first lesson made, which has no previous one.

  Worker reading_;
  Worker changing_;
};

}  // namespace reverie::serving
