#pragma once

#include <nlohmann/json.hpp>

#include "reverie/experiment.hpp"
#include "reverie/results.hpp"

// Results as the command prints them, and as the Python package returns them.

namespace reverie::cli {

using Json = nlohmann::ordered_json;

/// The share of its held-out images that were right, or null.
Json estimate_of(const LearnedClass& learned);

Json to_json(const std::vector<ClassCount>& classes);
Json to_json(const std::vector<LearnedClass>& classes);
Json to_json(const Prediction& prediction);
Json to_json(const Evaluation& result);
Json to_json(const ModelInfo& model);
Json to_json(const Audit& audit);

/// One record for each metric of each summary.
Json to_json(const std::vector<Summary>& summaries);

}  // namespace reverie::cli
