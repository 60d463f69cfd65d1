#pragma once

#include <memory>
#include <mutex>

#include "methods/method.hpp"
#include "reverie/results.hpp"
#include "store/safetensors.hpp"

namespace reverie {

/// From the fingerprint of a class's images in a task to the class's name.
using Fingerprints = std::multimap<std::string, std::string>;

bool contains(const Fingerprints& known, const std::string& fingerprint, const std::string& name);

/// All of a model but its tensors.
struct ModelRecord {
  std::string method;  ///< May be "auto" before the first task; `settings` are then the user's own.
  std::string budget;
  std::uint64_t seed = 0;
  Settings settings;
  ImageShape input;
  ImageShape native;  ///< Of the first task's images; 0 x 0 if their sizes differ.
  std::vector<std::string> classes;
  std::vector<TaskInfo> tasks;
  bool predicts_only = false;

  /// Whether the first task has fixed the networks.
  bool is_built() const { return input.values() > 0; }

  Fingerprints fingerprints() const;
};

/// A method's network, made ready for prediction on first use.
struct Predictor {
  std::mutex lock;
  std::optional<Network> features;
  Network last_layer;
  Novelty::Scorer novelty;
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

  /// From an Answer's features. Undefined if the method cannot tell.
  Tensor novelty(const Tensor& features) const;

  /// Null unless the method keeps class statistics.
  StatisticalMethod* statistical() const { return method ? method->statistical() : nullptr; }

  /// What it stores.
  Slots slots() const;

  /// Throws if it only predicts. `action` completes "it cannot ...".
  void require_whole(const std::string& action) const;
};

/// The method that `record` describes, holding `tensors` on `device`. Loading a file and starting a
/// task both come through here, so saving between tasks cannot change a result.
std::unique_ptr<Method> rebuild(const ModelRecord& record, const NamedTensors& tensors,
                                at::Device device);

/// It shares with the original only tensors that are never written to.
Model copy_of(const Model& model, at::Device device);

/// `record` with the options applied. Throws if they do not suit what it has learned.
ModelRecord configured(ModelRecord record, const LearnerOptions& options);

void save_model(const Model& model, const fs::path& path, Previous previous);
Model load_model(const fs::path& path, at::Device device);

/// From a file whose checksum is right.
Model parse_model(const TensorFile& file, at::Device device);

std::string record_text(const ModelRecord& record);

}  // namespace reverie
