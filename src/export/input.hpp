#pragma once

#include "export/graph.hpp"
#include "learner/model.hpp"

namespace reverie::exporting {

/// Declares the graph's input, and adds what to_bytes(), conform() and to_input() do to an image,
/// with the same rounding after each stage. Returns the networks' input.
std::string add_input(Graph& op, const ModelRecord& record);

}  // namespace reverie::exporting
