#pragma once

#include "learner/model.hpp"

namespace reverie {

/// Says whether one class's images in one task are meant.
using BatchTest = std::function<bool(const TaskInfo&, const LearnedClass&)>;

/// Takes batches out of a statistical model's tasks and its record of images. The caller deletes
/// their statistics afterwards. Returns, in words, what will remain of them all the same.
std::vector<std::string> erase_from_record(Model& model, const BatchTest& is_erased);

}  // namespace reverie
