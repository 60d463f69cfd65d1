#pragma once

#include <memory>
#include <mutex>

#include "methods/method.hpp"
#include "reverie/results.hpp"
#include "store/safetensors.hpp"

namespace reverie {

/// All of a model but its tensors.
struct ModelRecord {
  std::string method;
  std::string budget;
  std::uint64_t seed = 0;
  Settings settings;
  ImageShape input;
  ImageShape native;  ///< Of the first task's images; 0 x 0 if their sizes differ.
  std::vector<std::string> classes;
  std::vector<TaskInfo> tasks;
  bool is_automatic = false;  ///< The first task may choose another method. Not saved.

  /// Whether the first task has fixed the networks.
  bool is_built() const { return input.values() > 0; }

  bool has_learned(const std::string& name, const std::string& fingerprint) const;
};

/// A method's network, made ready for prediction on first use.
struct Predictor {
  std::mutex lock;
  std::optional<Network> features;
  Network last_layer;
};

struct Answer {
  Tensor features;
  Tensor logits;
};

/// A learner never changes its model: it makes the next one, and swaps them when that is whole.
struct Model {
  ModelRecord record;
  std::unique_ptr<Method> method;  ///< Null before the first task.
  bool has_dropped_classes = false;
  std::unique_ptr<Predictor> predictor = std::make_unique<Predictor>();

  /// For images given as bytes, at the input shape.
  Answer answer(const Tensor& images, const Engine& engine) const;
};

/// The method that `record` describes, holding `tensors` on `device`. Loading a file and starting a
/// task both come through here, so saving between tasks cannot change a result.
std::unique_ptr<Method> rebuild(const ModelRecord& record, const NamedTensors& tensors,
                                at::Device device);

/// It shares no tensor with the original.
Model copy_of(const Model& model, at::Device device);

/// `record` with the options applied. Throws if they do not suit what it has learned.
ModelRecord configured(ModelRecord record, const LearnerOptions& options);

void save_model(const Model& model, const fs::path& path);
Model load_model(const fs::path& path, at::Device device);

/// From a file whose checksum is right.
Model parse_model(const TensorFile& file, at::Device device);

std::string record_text(const ModelRecord& record);

}  // namespace reverie
