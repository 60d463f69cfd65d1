#pragma once

#include "learner/model.hpp"

// What a model takes from its first images.

namespace reverie {

/// The task as the model reads it, with a range measured on it if it is the first to need one.
Dataset as_read(const ModelRecord& record, const Dataset& given);

/// The model that a first task starts from.
Model first_model(ModelRecord record, const Dataset& task, Initializer& initializer,
                  const Engine& engine);

}  // namespace reverie
