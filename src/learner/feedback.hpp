#pragma once

#include "core/fail.hpp"
#include "learner/model.hpp"

namespace reverie {

/// Warnings of one kind. A task of thousands of classes gives the first few, and their number.
class Warnings {
 public:
  explicit Warnings(const Engine& engine) : engine_(engine) {}

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    if (++count_ <= kMostOfAKind) engine_.warn(fmt::format(format, std::forward<Args>(args)...));
  }

  void finish() const {
    if (count_ > kMostOfAKind)
      engine_.warn(fmt::format("the same holds for {} more classes", count_ - kMostOfAKind));
  }

 private:
  static constexpr std::size_t kMostOfAKind = 5;

  const Engine& engine_;
  std::size_t count_ = 0;
};

/// "1 image", "2 images"
std::string images_text(int64_t count);

/// Warns of what is doubtful in a task before it is learned: names that are nearly the same, and
/// if it may speak `of_images`, those that have two classes. `record` has the task's classes, but
/// not yet the task.
void warn_of_labels(const ModelRecord& record, const TaskData& data, int64_t old_classes,
                    bool of_images, const Engine& engine);

/// The task's record, from what the method found.
TaskInfo record_of(const Task& task, const std::vector<std::string>& names);

/// Warns of what went badly in a task that has been learned. `learned` has its estimates and
/// losses.
void warn_of_outcome(const Task& task, const TaskInfo& learned,
                     const std::vector<std::string>& names);

/// Says what became of the images that a small lesson found misclassified.
void warn_of_corrections(const Task& task, const std::vector<std::string>& names);

/// After a change to the head: any thresholds were tuned for the one before.
void warn_of_thresholds(const ModelRecord& record, const Engine& engine);

}  // namespace reverie
