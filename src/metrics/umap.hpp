#pragma once

#include "core/random.hpp"

namespace reverie {

/// Places [points, values] in the plane, so that neighbours stay neighbours: UMAP (McInnes et al.,
/// 2018) with 15 neighbours and a least distance of 0.1. For a few thousand points at most.
Tensor umap(const Tensor& points, Random random);

}  // namespace reverie
