#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "reverie/version.hpp"
#include "serve/inference_tensors.hpp"
#include "serve/refusal.hpp"
#include "serve/routes.hpp"

namespace reverie::serving {
namespace {

using Kind = Route::Kind;

constexpr const char* kProbabilities = "probabilities";

struct Output {
  std::string name;
  std::string datatype;
  bool as_binary = false;
};

std::vector<Output> outputs_of(const ModelInfo& model) {
  std::vector<Output> all = {{"label", "BYTES"}, {"confidence", "FP32"}, {kProbabilities, "FP32"}};
  if (model.judges_novelty) all.insert(all.end(), {{"novelty", "FP32"}, {"unknown", "BOOL"}});
  if (model.operating_point.least_confidence > 0) all.push_back({"review", "BOOL"});
  return all;
}

Json describe(const Output& output, std::int64_t images, const ModelInfo& model) {
  return {{"name", output.name},
          {"datatype", output.datatype},
          {"shape", output.name == kProbabilities ? Json::array({images, model.classes.size()})
                                                  : Json::array({images})}};
}

bool flag_of(const nlohmann::json& owner, const char* name, bool usual) {
  return owner.contains("parameters") ? owner["parameters"].value(name, usual) : usual;
}

std::vector<Output> wanted_outputs(const nlohmann::json& request, const ModelInfo& model) {
  std::vector<Output> all = outputs_of(model);
  std::vector<std::string> names;
  for (Output& each : all) {
    each.as_binary = flag_of(request, "binary_data_output", false);
    names.push_back(each.name);
  }
  if (!request.contains("outputs") || request["outputs"].empty()) return all;
  std::vector<Output> wanted;
  for (const nlohmann::json& each : request["outputs"]) {
    const std::string name = each.at("name");
    const auto found = std::ranges::find(all, name, &Output::name);
    if (found == all.end()) fail<UsageError>("unknown output '{}'; {}", name, suggest(name, names));
    if (std::ranges::contains(wanted, name, &Output::name))
      fail<UsageError>("ask for '{}' once", name);
    wanted.push_back({name, found->datatype, flag_of(each, "binary_data", found->as_binary)});
  }
  return wanted;
}

Json probabilities_of(const std::vector<Prediction>& answers, const ModelInfo& model) {
  std::unordered_map<std::string_view, std::size_t> columns;
  for (const ClassCount& each : model.classes) columns.emplace(each.name, columns.size());
  std::vector<double> all(answers.size() * columns.size());
  for (std::size_t row = 0; row < answers.size(); ++row) {
    for (const Guess& guess : answers[row].top)
      all[(row * columns.size()) + columns.at(guess.label)] = guess.confidence;
  }
  return all;
}

/// The other outputs are fields of `predict`'s JSON.
Json values_of(const Output& output, const std::vector<Prediction>& answers,
               const ModelInfo& model) {
  if (output.name == kProbabilities) return probabilities_of(answers, model);
  Json values = Json::array();
  for (const Prediction& each : answers)
    values.push_back(
        to_json(Prediction{"", {each.top[0]}, "", each.unknown, each.novelty, each.review})
            .at(output.name));
  return values;
}

std::shared_ptr<const LiveModel::Version> named_model(Service& service, const Request& request) {
  if (request.path_parts.at(0) != service.name)
    throw Refusal(Status::not_found, fmt::format("this server's model is '{}'", service.name));
  auto model = service.model.current();
  model->trained();
  return model;
}

Reply infer(Service& service, const Request& request) try {
  const auto model = named_model(service, request);
  if (request.files.size() != 1) fail<UsageError>("send JSON as the body");
  const std::string_view body = request.files[0];
  const std::string stated = request.header(kJsonLengthHeader);
  const std::size_t length =
      stated.empty() ? body.size() : parse_number<std::size_t>(stated).value_or(0);
  if (length > body.size()) fail<UsageError>("the body is shorter than its JSON is said to be");
  const nlohmann::json asked = parse_json(body.substr(0, length));
  if (!asked.at("inputs").is_array() || asked["inputs"].size() != 1)
    fail<UsageError>("give one input: 'image' or 'pixels'");
  const std::vector<Output> outputs = wanted_outputs(asked, model->info);
  const bool needs_all = std::ranges::contains(outputs, kProbabilities, &Output::name);
  const std::vector<Prediction> answers =
      service.batcher.predict(model, images_in(asked["inputs"][0], body.substr(length)),
                              needs_all ? static_cast<int>(model->info.classes.size()) : 1);

  Json result = {{"model_name", service.name}, {"model_version", "1"}};
  if (asked.contains("id")) result["id"] = asked["id"].get<std::string>();
  std::string binary;
  for (const Output& output : outputs) {
    Json tensor = describe(output, std::ssize(answers), model->info);
    const Json values = values_of(output, answers, model->info);
    if (output.as_binary) {
      const std::string bytes = to_binary(output.datatype, values);
      tensor["parameters"]["binary_data_size"] = bytes.size();
      binary += bytes;
    } else {
      tensor["data"] = values;
    }
    result["outputs"].push_back(tensor);
  }
  if (binary.empty()) return Reply::of(result);
  const std::string text = text_of(result);
  return {text + binary,
          "application/octet-stream",
          {{kJsonLengthHeader, std::to_string(text.size())}}};
} catch (const nlohmann::json::parse_error& error) {
  fail<UsageError>("the body is not JSON, at byte {}", error.byte);
} catch (const nlohmann::json::exception& error) {
  fail<UsageError>("the JSON is not an inference request: {}", error.what());
}

Reply metadata(Service& service, const Request& request) {
  const auto model = named_model(service, request);
  Json result = {{"name", service.name}, {"versions", {"1"}}, {"platform", "reverie"}};
  result["inputs"] =
      Json::array({{{"name", "image"}, {"datatype", "BYTES"}, {"shape", Json::array({-1})}}});
  for (const Output& output : outputs_of(model->info))
    result["outputs"].push_back(describe(output, -1, model->info));
  for (const ClassCount& each : model->info.classes) result["classes"].push_back(each.name);
  return Reply::of(result);
}

}  // namespace

std::vector<Route> inference_routes(Service& service) {
  const std::string model = "/v2/models/([^/]{1,256})(?:/versions/1)?";
  return {
      {Kind::open, "health", "/v2/health/(live|ready)",
       [](const Request& request) { return Reply::of({{request.path_parts.at(0), true}}); }},
      {Kind::open, "metadata", "/v2",
       [](const Request& /*request*/) {
         return Reply::of(
             {{"name", "reverie"}, {"version", version()}, {"extensions", {"binary_tensor_data"}}});
       }},
      {Kind::read, "metadata", model, std::bind_front(metadata, std::ref(service))},
      {Kind::read, "health", model + "/ready",
       [&](const Request& request) {
         named_model(service, request);
         return Reply::of({{"name", service.name}, {"ready", true}});
       }},
      {Kind::predict, "infer", model + "/infer", std::bind_front(infer, std::ref(service))}};
}

}  // namespace reverie::serving
