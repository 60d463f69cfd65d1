#include "encoders/backbone_files.hpp"

#include <set>

#include "core/json.hpp"
#include "store/mapping.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

constexpr const char* kConfig = "config.json";
constexpr const char* kPreprocessor = "preprocessor_config.json";
constexpr const char* kWeights = "model.safetensors";
constexpr const char* kShardIndex = "model.safetensors.index.json";

}  // namespace

BackboneFiles::BackboneFiles(const std::string& name, const std::string& revision,
                             const Runtime& runtime)
    : name_(name), runtime_(runtime) {
  std::error_code ignored;
  if (fs::is_directory(name, ignored)) {
    name_ = fs::canonical(name);
  } else if (is_hub_name(name)) {
    hub_.emplace(name, revision, runtime);
    require(kConfig);  // Fixes the commit, and tells a missing repository from a missing file.
  } else {
    fail(
        "the backbone '{}' is neither a folder nor a Hugging Face name such as "
        "facebook/dinov2-small; give its folder with --backbone",
        name);
  }
}

std::optional<fs::path> BackboneFiles::find(const std::string& file) {
  if (!hub_) {
    const fs::path path = fs::path(name_) / file;
    return fs::exists(path) ? std::optional(path) : std::nullopt;
  }
  try {
    return hub_->find(file);
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    fail(
        "{}; give --backbone a folder that holds its model.safetensors, or learn a new model from "
        "scratch with --backbone none",
        error.what());
  }
}

fs::path BackboneFiles::require(const std::string& file) {
  const std::optional<fs::path> path = find(file);
  if (!path) fail("the backbone '{}' has no {}", name_, file);
  return *path;
}

std::string BackboneFiles::preprocessor() {
  if (hub_ && !hub_->is_cached(kPreprocessor) && hub_->is_cached(kWeights)) {
    try {
      hub_->find(kPreprocessor);
    } catch (const Error& error) {
      if (runtime_.on_warning) {
        runtime_.on_warning(
            fmt::format("{}; images are prepared as is usual for its kind", error.what()));
      }
      return "";
    }
  }
  const std::optional<fs::path> path = find(kPreprocessor);
  return path ? read_file(*path) : "";
}

BackboneConfig BackboneFiles::config() {
  const std::optional<fs::path> path = find(kConfig);
  if (!path) return {};
  const std::string text = read_file(*path);
  BackboneConfig config;
  const auto read = [&](const std::string& inputs) {
    at_place(fmt::format("the backbone '{}'", name_),
             [&] { config = BackboneConfig::published(text, inputs); });
  };
  read("");
  if (!parse_json(text).contains("architecture")) read(preprocessor());  // timm has one file.
  return config;
}

Tensor BackboneFiles::joined_shards(const fs::path& index) {
  std::set<std::string> shards;
  try {
    const nlohmann::json places = parse_json(read_file(index)).at("weight_map");
    for (const nlohmann::json& file : places) shards.insert(file.get<std::string>());
  } catch (const nlohmann::json::exception& error) {
    fail("'{}' is damaged: {}", index.string(), error.what());
  }
  NamedTensors tensors;
  for (const std::string& shard : shards) {
    if (fs::path(shard).filename() != shard)
      fail("'{}' names '{}', which is not a file beside it", index.string(), shard);
    tensors.merge(parse_safetensors(read_bytes(require(shard))).tensors);
  }
  return tensor_file_bytes({{}, tensors});
}

Tensor BackboneFiles::weights() {
  const bool is_known_as_shards =
      hub_ && hub_->is_cached(kShardIndex) && !hub_->is_cached(kWeights);
  if (const auto whole = is_known_as_shards ? std::nullopt : find(kWeights))
    return map_bytes(*whole);
  if (const auto index = find(kShardIndex)) return joined_shards(*index);
  fail("the backbone '{}' has no {}, whole or in shards; Reverie reads no other form of weights",
       name_, kWeights);
}

}  // namespace reverie
