#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "learner/model.hpp"
#include "store/safetensors.hpp"

namespace reverie {

// NOLINTBEGIN(misc-use-internal-linkage): nlohmann finds these by argument-dependent lookup.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ImageShape, height, width, channels)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(LearnedClass, name, images, fingerprint, held_out, correct,
                                   collides_with)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskInfo, classes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelRecord, method, budget, seed, settings, input, classes,
                                   tasks)
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr int kFormatVersion = 1;

}  // namespace

void save_model(const Model& model, const fs::path& path) {
  write_tensor_file(path, {{{"format", "reverie"},
                            {"format_version", std::to_string(kFormatVersion)},
                            {"model", nlohmann::json(model.record).dump()}},
                           tensors_of(model.method->slots())});
}

Model load_model(const fs::path& path, at::Device device) {
  TensorFile file = read_tensor_file(path);
  if (file.metadata["format"] != "reverie") fail("'{}' is not a Reverie model", path.string());
  if (file.metadata["format_version"] != std::to_string(kFormatVersion)) {
    fail("'{}' has format version {}, and this Reverie reads up to {}; use a newer one",
         path.string(), file.metadata["format_version"], kFormatVersion);
  }
  try {
    const auto record = nlohmann::json::parse(file.metadata["model"]).get<ModelRecord>();
    if (record.tasks.empty()) fail("it has learned no task");
    return {record, rebuild(record, file.tensors, device)};
  } catch (const c10::Error& error) {
    fail("cannot load '{}': {}", path.string(), error.what_without_backtrace());
  } catch (const std::exception& error) {
    fail("'{}' is not a valid model: {}", path.string(), error.what());
  }
}

}  // namespace reverie
