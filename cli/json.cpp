#include "json.hpp"

namespace reverie::cli {

Json estimate_of(const LearnedClass& learned) {
  if (learned.held_out == 0) return nullptr;
  return static_cast<double>(learned.correct) / static_cast<double>(learned.held_out);
}

Json to_json(const std::vector<ClassCount>& classes) {
  Json list = Json::array();
  for (const auto& [name, images] : classes) list.push_back({{"name", name}, {"images", images}});
  return list;
}

Json to_json(const std::vector<LearnedClass>& classes) {
  Json list = Json::array();
  for (const LearnedClass& each : classes) {
    list.push_back(
        {{"name", each.name},
         {"images", each.images},
         {"held_out", each.held_out},
         {"estimated_accuracy", estimate_of(each)},
         {"collides_with", each.collides_with.empty() ? Json() : Json(each.collides_with)}});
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
  return {{"images", result.images},
          {"accuracy", result.accuracy},
          {"balanced_accuracy", result.balanced_accuracy},
          {"calibration_error", result.calibration_error},
          {"per_class", per_class},
          {"labels", result.labels},
          {"confusion", result.confusion}};
}

Json to_json(const ModelInfo& model) {
  Json tasks = Json::array();
  for (const TaskInfo& task : model.tasks) tasks.push_back({{"classes", to_json(task.classes)}});
  Json parts = Json::object();
  for (const auto& [name, bytes] : model.parts) parts[name] = bytes;
  const auto [height, width, channels] = model.input;
  return {{"method", model.method},
          {"budget", model.budget},
          {"seed", model.seed},
          {"input", {{"height", height}, {"width", width}, {"channels", channels}}},
          {"classes", to_json(model.classes)},
          {"tasks", tasks},
          {"bytes", parts},
          {"settings", model.settings}};
}

Json to_json(const Audit& audit) {
  const auto if_drawn = [&](const Json& value) { return audit.drawn > 0 ? value : Json(); };
  return {{"membership_auc", audit.membership_auc},
          {"images", audit.images},
          {"drawn_from", audit.drawn_from},
          {"drawn", audit.drawn},
          {"copies", if_drawn(audit.copies)},
          {"nearer_to_training", if_drawn(audit.nearer_to_training)},
          {"drawn_to_training", if_drawn(audit.drawn_to_training)},
          {"drawn_to_held_out", if_drawn(audit.drawn_to_held_out)},
          {"held_out_to_training", if_drawn(audit.held_out_to_training)}};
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
