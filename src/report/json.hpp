#pragma once

#include <nlohmann/json.hpp>

#include "reverie/compare.hpp"
#include "reverie/experiment.hpp"
#include "reverie/results.hpp"

// Results as the command prints them, and as the server and the Python package return them.

namespace reverie {

using Json = nlohmann::ordered_json;

/// One line of ASCII, which keeps control characters from a terminal. A path need not be UTF-8.
std::string text_of(const Json& value);

/// What `learn` says of a task, given the model after it.
Json to_json(const TaskInfo& task, const ModelInfo& model, double seconds);

/// Each class's name, under `name_key`, with its images and its estimate.
Json classes_of(const ModelInfo& model, const std::string& name_key);

Json to_json(const std::vector<LearnedClass>& classes);
Json to_json(const std::vector<Loss>& losses);
Json to_json(const Prediction& prediction);
Json to_json(const Evaluation& result);
std::int64_t images_in(const TagInfo& tag);

Json to_json(const std::optional<PrivacySpent>& spent);
Json to_json(const ModelInfo& model);
Json to_json(const Tuning& tuning);
Json to_json(const Audit& audit);

Json to_json(const std::vector<BackboneScore>& scores);

/// One record for each metric of each summary.
Json to_json(const std::vector<Summary>& summaries);

}  // namespace reverie
