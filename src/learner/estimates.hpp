#pragma once

#include "learner/model.hpp"

namespace reverie {

/// How well the model knows each class now, by name. Replay gives the accuracy of today's head.
/// Where real images were held out, their score corrects replay by as much as it was off then.
std::map<std::string, Estimate> estimates_of(const Model& model);

/// Gives each of the task's classes its estimate, if it has one.
void add_estimates(TaskInfo& task, const std::map<std::string, Estimate>& estimates);

/// The classes whose estimate fell clearly, most first.
std::vector<Loss> losses_between(const Model& before, const Model& after);

}  // namespace reverie
