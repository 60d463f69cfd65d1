#pragma once

#include "learner/model.hpp"

namespace reverie {

/// Warns of what is doubtful in a task before it is learned: names that are nearly the same, and
/// images that have two classes. `record` has the task's classes, but not yet the task.
void warn_of_labels(const ModelRecord& record, const TaskData& data, int64_t old_classes,
                    const Engine& engine);

/// The task's record, from what the method found.
TaskInfo record_of(const Task& task, const std::vector<std::string>& names);

/// Warns of what went badly in a task that has been learned. `learned` has its estimates and
/// losses.
void warn_of_outcome(const Task& task, const TaskInfo& learned,
                     const std::vector<std::string>& names);

/// Says what became of the images that a small lesson found misclassified.
void warn_of_corrections(const Task& task, const std::vector<std::string>& names);

}  // namespace reverie
