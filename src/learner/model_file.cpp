#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "learner/model.hpp"
#include "learner/operating_point.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"
#include "store/safetensors.hpp"

namespace reverie {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageShape, height, width, channels)

void to_json(nlohmann::json& json, const PixelRule& rule) {
  // As text, since a record's numbers are all whole.
  json = {{"range", rule.range ? fmt::format("{}:{}", rule.range->black, rule.range->white) : ""},
          {"type", rule.type},
          {"bands", rule.bands},
          {"pages", rule.pages},
          {"filter", rule.filter},
          {"of_format_1", rule.of_format_1}};
}

void from_json(const nlohmann::json& json, PixelRule& rule) {
  PixelOptions stored{.bands = json.at("bands"), .pages = json.at("pages")};
  const std::string range = json.at("range");
  if (const std::vector<std::string_view> ends = split(range, ':'); !range.empty()) {
    stored.range = SampleRange{parse_number<double>(ends.front()).value_or(0),
                               parse_number<double>(ends.back()).value_or(0)};
  }
  rule = PixelRule().with(stored, /*is_fixed=*/false);
  rule.type = json.at("type");
  rule.filter = json.at("filter");
  rule.of_format_1 = json.at("of_format_1");
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LearnedClass, name, images, fingerprint, held_out, correct,
                                   collides_with, distinct_images, expected_per_mille)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskInfo, classes, tag, date, founding, shaped_corrections)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, method, budget, seed, settings, input, native,
                                   pixels, classes, tasks, predicts_only, corrections,
                                   private_tasks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OperatingPoint, priors, biases, least_confidence)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int kFormatVersion = 2;
// Apart from the record, whose numbers are all whole.
constexpr const char* kOperatingPoint = "operating_point";

int version_of(std::map<std::string, std::string>& metadata) {
  if (metadata["format"] != "reverie") fail("it is not a Reverie model");
  const int version = parse_number<int>(metadata["format_version"]).value_or(0);
  if (version < 1 || version > kFormatVersion) {
    fail("it has format version {}, and this Reverie reads up to {}; use a newer one",
         metadata["format_version"], kFormatVersion);
  }
  return version;
}

/// Adds what the record of format 1 lacks.
void upgrade_record(nlohmann::json& record) {
  record.update({{"predicts_only", false}, {"corrections", 0}, {"private_tasks", 0}});
  record["pixels"] = PixelRule{.of_format_1 = true};
  bool first = true;
  for (nlohmann::json& task : record.at("tasks")) {
    task.update({{"tag", ""},
                 {"date", ""},
                 {"founding", std::exchange(first, false)},
                 {"shaped_corrections", false}});
    for (nlohmann::json& each : task.at("classes")) {
      each["distinct_images"] = each.at("images");
      each["expected_per_mille"] = -1;
    }
  }
}

/// Each method upgrades its own tensors and options.
void upgrade_method(ModelRecord& record, NamedTensors& tensors, int version) {
  const std::unique_ptr<Method> method = make_method(record.method, record.budget, record.settings);
  method->upgrade(version, tensors);
  record.settings = options_of(*method).values();
}

}  // namespace

std::string record_text(const ModelRecord& record) {
  return nlohmann::json(record).dump();
}

TensorFile contents_of(const Model& model) {
  TensorFile file{{}, tensors_of(model.slots())};
  file.metadata.insert({{"format", "reverie"},
                        {"format_version", std::to_string(kFormatVersion)},
                        {"model", record_text(model.record)}});
  if (model.record.operating_point != OperatingPoint())
    file.metadata[kOperatingPoint] = nlohmann::json(model.record.operating_point).dump();
  return file;
}

void write_model(const Model& model, const fs::path& path, const Access& access,
                 const std::map<std::string, std::string>& more_metadata,
                 const std::function<void()>& when_written) {
  TensorFile file = contents_of(model);
  file.metadata.insert(more_metadata.begin(), more_metadata.end());
  write_tensor_file(path, file, access, when_written);
}

ModelRecord parse_record(std::map<std::string, std::string> metadata) {
  const int version = version_of(metadata);
  nlohmann::json text = parse_shallow_json(metadata["model"]);
  if (version < kFormatVersion) upgrade_record(text);
  auto record = text.get<ModelRecord>();
  if (metadata.contains(kOperatingPoint))
    parse_json(metadata[kOperatingPoint]).get_to(record.operating_point);
  validate(record.operating_point, record.classes);
  return record;
}

Model parse_model(const TensorFile& file, at::Device device) {
  std::map<std::string, std::string> metadata = file.metadata;
  const int version = version_of(metadata);
  try {
    ModelRecord record = parse_record(std::move(metadata));
    if (record.tasks.empty()) fail("it has learned no task");
    if (record.method == kAutomatic) fail("it names no method");
    NamedTensors tensors = file.tensors;
    if (version < kFormatVersion) upgrade_method(record, tensors, version);
    std::unique_ptr<Method> method = rebuild(record, tensors, device);
    return {std::move(record), std::move(method)};
  } catch (const c10::Error& error) {
    fail("{}", error.what_without_backtrace());
  } catch (const std::exception& error) {
    fail("it is not a valid model: {}", error.what());
  }
}

Model load_model(const fs::path& path, at::Device device) {
  const TensorFile file = read_tensor_file(path);
  Model model;
  at_place(fmt::format("cannot load '{}'", path.string()),
           [&] { model = parse_model(file, device); });
  model.access = Access::of(path);
  return model;
}

}  // namespace reverie
