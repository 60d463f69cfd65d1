#include "report/json.hpp"

#include <cmath>

namespace reverie {
namespace {

Json text_or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

void add_estimate(Json& record, const std::optional<Estimate>& estimate) {
  record["estimated_accuracy"] = estimate ? Json(estimate->accuracy) : Json();
  record["estimate_low"] = estimate ? Json(estimate->low) : Json();
  record["estimate_high"] = estimate ? Json(estimate->high) : Json();
  record["estimate_images"] = estimate ? estimate->images : 0;
  record["confused_with"] = estimate ? text_or_null(estimate->confused_with) : Json();
}

template <class Value>
Json or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

Json json_of(const AnswerGroup& group) {
  return {{"images", group.images}, {"confidence", group.confidence}, {"accuracy", group.accuracy}};
}

Json json_of(const std::vector<AnswerGroup>& groups) {
  Json list = Json::array();
  for (const AnswerGroup& group : groups) list.push_back(json_of(group));
  return list;
}

/// Rows of numbers with four decimals.
Json grid_of(const std::vector<float>& values, std::int64_t columns) {
  Json rows;
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    rows[i / columns].push_back(std::round(values[i] * 1e4) / 1e4);
  return rows;
}

}  // namespace

std::string text_of(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

Json to_json(const TaskInfo& task, const ModelInfo& model, double seconds) {
  return {
      {"method", model.method},
      {"backbone", model.settings.contains("backbone") ? model.settings.at("backbone") : "none"},
      {"task", model.tasks.size()},
      {"classes", to_json(task.classes)},
      {"tag", text_or_null(task.tag)},
      {"skipped", task.skipped},
      {"privacy", to_json(model.privacy)},
      {"losses", to_json(task.losses)},
      {"corrected", task.corrected},
      {"still_wrong", task.still_wrong},
      {"seconds", seconds}};
}

Json to_json(const Tuning& tuning) {
  return {{"images", tuning.images},
          {"false_alarms", or_null(tuning.false_alarms)},
          {"caught", or_null(tuning.caught)},
          {"coverage", or_null(tuning.coverage)},
          {"accuracy", or_null(tuning.accuracy)}};
}

Json classes_of(const ModelInfo& model, const std::string& name_key) {
  Json list = Json::array();
  for (const auto& [name, images] : model.classes) {
    list.push_back({{name_key, name}, {"images", images}});
    const auto found = model.estimates.find(name);
    add_estimate(list.back(),
                 found == model.estimates.end() ? std::nullopt : std::optional(found->second));
  }
  return list;
}

Json to_json(const std::vector<LearnedClass>& classes) {
  Json list = Json::array();
  for (const LearnedClass& each : classes) {
    list.push_back({{"name", each.name},
                    {"images", each.images},
                    {"distinct_images", each.distinct_images},
                    {"held_out", each.held_out},
                    {"held_out_correct", each.correct},
                    {"collides_with", text_or_null(each.collides_with)}});
    add_estimate(list.back(), each.estimate);
  }
  return list;
}

Json to_json(const std::vector<Loss>& losses) {
  Json list = Json::array();
  for (const auto& [name, before, after, rival] : losses) {
    list.push_back({{"name", name},
                    {"before", before},
                    {"after", after},
                    {"confused_with", text_or_null(rival)}});
  }
  return list;
}

Json to_json(const Prediction& prediction) {
  Json row = {{"input", prediction.input},
              {"label", nullptr},
              {"confidence", nullptr},
              {"top", Json::array()}};
  for (const auto& [label, confidence] : prediction.top) {
    row["top"].push_back({{"label", label}, {"confidence", confidence}});
  }
  if (prediction.top.empty()) {
    row["error"] = prediction.error;
  } else {
    row.update(Json(row["top"][0]));
  }
  if (prediction.unknown) row["unknown"] = *prediction.unknown;
  if (prediction.novelty) row["novelty"] = *prediction.novelty;
  if (prediction.review) row["review"] = *prediction.review;
  if (const auto& maps = prediction.explanation) {
    row["maps"] = {{"evidence", grid_of(maps->evidence, maps->columns)},
                   {"novelty", grid_of(maps->novelty, maps->columns)},
                   {"picture", text_or_null(maps->picture)}};
  }
  return row;
}

Json to_json(const Evaluation& result) {
  Json per_class = Json::object();
  for (const ClassScore& score : result.per_class) {
    per_class[score.name] = {
        {"images", score.images},       {"correct", score.correct},
        {"accuracy", score.accuracy()}, {"known", score.known},
        {"predicted", score.predicted}, {"precision", or_null(score.precision())}};
  }
  Json cells = Json::array();
  for (const auto& [truth, guess, images] : result.cells) cells.push_back({truth, guess, images});
  return {{"images", result.images},
          {"accuracy", result.accuracy},
          {"balanced_accuracy", result.balanced_accuracy},
          {"calibration_error", result.calibration_error},
          {"per_class", per_class},
          {"labels", result.labels},
          {"confusion", result.confusion.empty() ? Json() : Json(result.confusion)},
          {"confusion_cells", cells},
          {"reliability", json_of(result.reliability)},
          {"coverage", json_of(result.coverage)},
          {"unreviewed", result.unreviewed ? json_of(*result.unreviewed) : Json()}};
}

std::int64_t images_in(const TagInfo& tag) {
  std::int64_t images = 0;
  for (const ClassCount& each : tag.classes) images += each.images;
  return images;
}

Json to_json(const std::optional<PrivacySpent>& spent) {
  if (!spent) return nullptr;
  return {{"epsilon", spent->epsilon},
          {"delta", spent->delta},
          {"tasks", spent->tasks},
          {"epsilon_if_repeated", spent->epsilon_if_repeated}};
}

Json to_json(const ModelInfo& model) {
  Json tags = Json::array();
  for (const TagInfo& tag : model.tags) {
    Json classes = Json::object();
    for (const auto& [name, images] : tag.classes) classes[name] = images;
    tags.push_back(
        {{"name", tag.name}, {"date", tag.date}, {"images", images_in(tag)}, {"classes", classes}});
  }
  Json tasks = Json::array();
  for (const TaskInfo& task : model.tasks)
    tasks.push_back({{"classes", to_json(task.classes)}, {"tag", text_or_null(task.tag)}});
  Json parts = Json::object();
  for (const auto& [name, bytes] : model.parts) parts[name] = bytes;
  const auto [height, width, channels] = model.input;
  const auto& [range, bands, pages] = model.pixels;
  const auto& [priors, biases, least_confidence] = model.operating_point;
  return {{"method", model.method},
          {"budget", model.budget},
          {"seed", model.seed},
          {"predicts_only", model.predicts_only},
          {"input", {{"height", height}, {"width", width}, {"channels", channels}}},
          {"pixels",
           {{"range", range ? Json{range->black, range->white} : Json()},
            {"bands", bands},
            {"pages", pages}}},
          {"classes", classes_of(model, "name")},
          {"tasks", tasks},
          {"tags", tags},
          {"privacy", to_json(model.privacy)},
          {"operating_point",
           {{"priors", priors}, {"biases", biases}, {"least_confidence", least_confidence}}},
          {"bytes", parts},
          {"settings", model.settings}};
}

Json to_json(const Audit& audit) {
  const auto if_drawn = [&](const Json& value) { return audit.drawn > 0 ? value : Json(); };
  return {{"membership_auc", audit.membership_auc},
          {"informed_auc", or_null(audit.informed_auc)},
          {"attacks", audit.attacks},
          {"images", audit.images},
          {"exposed", audit.exposed},
          {"drawn_from", audit.drawn_from},
          {"drawn", audit.drawn},
          {"copies", if_drawn(audit.copies)},
          {"nearer_to_training", if_drawn(audit.nearer_to_training)},
          {"drawn_to_training", if_drawn(audit.drawn_to_training)},
          {"drawn_to_held_out", if_drawn(audit.drawn_to_held_out)},
          {"held_out_to_training", if_drawn(audit.held_out_to_training)},
          {"verdict", audit.verdict}};
}

Json to_json(const std::vector<BackboneScore>& scores) {
  Json rows = Json::array();
  for (const BackboneScore& each : scores) {
    rows.push_back({{"backbone", each.backbone},
                    {"balanced_accuracy", each.balanced_accuracy},
                    {"error", each.error},
                    {"milliseconds", each.milliseconds},
                    {"features", each.features},
                    {"images", each.images}});
  }
  return rows;
}

Json to_json(const std::vector<Summary>& summaries) {
  Json rows = Json::array();
  for (const auto& [stream, variant, seeds, metrics] : summaries) {
    for (const auto& [name, mean, spread] : metrics) {
      rows.push_back({{"stream", stream},
                      {"variant", variant},
                      {"seeds", seeds},
                      {"metric", name},
                      {"mean", mean},
                      {"spread", or_null(spread)}});
    }
  }
  return rows;
}

}  // namespace reverie
