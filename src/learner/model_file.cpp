#include "core/fail.hpp"
#include "core/json.hpp"
#include "learner/model.hpp"
#include "store/safetensors.hpp"

namespace reverie {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageShape, height, width, channels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LearnedClass, name, images, fingerprint, held_out, correct,
                                   collides_with)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskInfo, classes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, method, budget, seed, settings, input, native,
                                   classes, tasks)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int kFormatVersion = 1;

}  // namespace

std::string record_text(const ModelRecord& record) {
  return nlohmann::json(record).dump();
}

void save_model(const Model& model, const fs::path& path) {
  if (model.has_dropped_classes) fs::remove(write_target(path).concat(".checkpoint"));
  write_tensor_file(path,
                    {{{"format", "reverie"},
                      {"format_version", std::to_string(kFormatVersion)},
                      {"model", record_text(model.record)}},
                     tensors_of(model.method->slots())},
                    model.has_dropped_classes ? Previous::forget : Previous::keep);
}

Model parse_model(const TensorFile& file, at::Device device) {
  const auto value = [&](const std::string& key) {
    return file.metadata.contains(key) ? file.metadata.at(key) : "";
  };
  if (value("format") != "reverie") fail("it is not a Reverie model");
  if (value("format_version") != std::to_string(kFormatVersion)) {
    fail("it has format version {}, and this Reverie reads up to {}; use a newer one",
         value("format_version"), kFormatVersion);
  }
  try {
    const auto record = parse_shallow_json(value("model")).get<ModelRecord>();
    if (record.tasks.empty()) fail("it has learned no task");
    return {record, rebuild(record, file.tensors, device)};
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
  return model;
}

}  // namespace reverie
