#pragma once

#include "data/image_list.hpp"
#include "learner/model.hpp"

namespace reverie {

/// Calls `deliver` in input order, with the image's item and the pixels that the model saw too.
void for_each_prediction(
    const Model& model, const ImageList& list, int top, const Engine& engine,
    const std::function<void(Prediction, const ImageList::Item&, const Tensor&)>& deliver);

}  // namespace reverie
