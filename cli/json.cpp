#include "json.hpp"

namespace reverie::cli {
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

}  // namespace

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
  return row;
}

Json to_json(const Evaluation& result) {
  Json per_class = Json::object();
  for (const ClassScore& score : result.per_class) {
    per_class[score.name] = {{"images", score.images},
                             {"correct", score.correct},
                             {"accuracy", score.accuracy()},
                             {"known", score.known}};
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
          {"confusion_cells", cells}};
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
          {"bytes", parts},
          {"settings", model.settings}};
}

Json to_json(const Audit& audit) {
  const auto if_drawn = [&](const Json& value) { return audit.drawn > 0 ? value : Json(); };
  return {{"membership_auc", audit.membership_auc},
          {"informed_auc", audit.informed_auc ? Json(*audit.informed_auc) : Json()},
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
                      {"spread", spread ? Json(*spread) : Json()}});
    }
  }
  return rows;
}

}  // namespace reverie::cli
