#pragma once

#include "export/graph.hpp"
#include "nets/network.hpp"

namespace reverie::exporting {

/// Adds the network's layers after the value `input`, and returns their result. `example` is a
/// value of that input for one image, from which the sizes on the way are found.
std::string add_network(Graph& graph, const Network& network, const std::string& input,
                        const Tensor& example, const Engine& engine);

}  // namespace reverie::exporting
