#pragma once

#include "core/engine.hpp"
#include "data/image_list.hpp"

namespace reverie {

using Items = std::span<const ImageList::Item>;

/// Reads `items` a few at a time, with progress as `phase`, and then warns of doubtful ones.
void for_each_batch(const ImageList& list, Items items, ImageShape shape, const std::string& phase,
                    const Engine& engine,
                    const std::function<void(Items, const ImageBatch&)>& visit);

}  // namespace reverie
