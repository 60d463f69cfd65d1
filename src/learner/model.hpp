#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "learner/seen_images.hpp"
#include "methods/method.hpp"
#include "reverie/results.hpp"
#include "store/safetensors.hpp"

namespace reverie {

/// All of a model but its tensors.
struct ModelRecord {
  std::string method;  ///< May be "auto" before the first task; `settings` are then the user's own.
  std::string budget;
  std::uint64_t seed = 0;
  Settings settings;
  ImageShape input;
  ImageShape native;  ///< Of the first task's images; 0 x 0 if their sizes differ.
  PixelRule pixels;
  std::vector<std::string> classes;
  std::vector<TaskInfo> tasks;
  bool predicts_only = false;
  int64_t corrections = 0;    ///< Images that were given more weight.
  int64_t private_tasks = 0;  ///< Under differential privacy: all that it ever learned.
  OperatingPoint operating_point = {};

  /// Whether the first task has fixed the networks.
  bool is_built() const { return input.values() > 0; }

  Fingerprints fingerprints() const;

  /// The images as this model reads them.
  Dataset reading(const Dataset& images) const;
};

/// A method's network, made ready for prediction on first use.
struct Predictor {
  std::mutex lock;
  Network trunk;
  Network last_layer;
  Tensor logit_offsets;
  Novelty::Scorer novelty;
};

struct Answer {
  Tensor features;
  Tensor logits;  ///< With the operating point's offsets.
};

/// A learner never changes its model: it makes the next one, and swaps them when that is whole.
struct Model {
  ModelRecord record;
  std::unique_ptr<Method> method;  ///< Null before the first task.
  SeenImages seen = {};
  /// The fingerprints of what it has erased, so that saving can remove the copies.
  std::set<std::string> erased = {};
  Access access = {};  ///< Of the files that it was loaded from.
  std::unique_ptr<Predictor> predictor = std::make_unique<Predictor>();

  /// For images given as bytes, at the input shape.
  Answer answer(const Tensor& images, const Engine& engine) const;

  /// The same from an Answer's features.
  Tensor logits(const Tensor& features, const Engine& engine) const;

  /// From an Answer's features. Undefined if the method cannot tell.
  Tensor novelty(const Tensor& features) const;

  /// Null unless the method keeps class statistics.
  StatisticalMethod* statistical() const { return method ? method->statistical() : nullptr; }

  /// What it stores.
  Slots slots() const;

  /// Throws if it only predicts. `action` completes "it cannot ...".
  void require_whole(const std::string& action) const;

  /// The same, and throws unless it keeps class statistics.
  StatisticalMethod& require_statistics(const std::string& action) const;

 private:
  const Predictor& ready(const Engine& engine) const;
};

/// The method that `record` describes, holding `tensors` on `device`. Loading a file and starting a
/// task both come through here, so saving between tasks cannot change a result.
std::unique_ptr<Method> rebuild(const ModelRecord& record, const NamedTensors& tensors,
                                at::Device device);

/// It shares with the original only tensors that are never written to.
Model copy_of(const Model& model, at::Device device);

/// `record` with the options applied. Throws if they do not suit what it has learned.
ModelRecord configured(ModelRecord record, const LearnerOptions& options);

TensorFile contents_of(const Model& model);

/// Writes the model file alone. See AtomicFile for `when_written`.
void write_model(const Model& model, const fs::path& path, const Access& access,
                 const std::map<std::string, std::string>& more_metadata = {},
                 const std::function<void()>& when_written = {});

/// Reads the model file alone.
Model load_model(const fs::path& path, at::Device device);

/// From a file whose checksum is right.
Model parse_model(const TensorFile& file, at::Device device);

/// From a model file's metadata. Throws unless it is a record of a known format version.
ModelRecord parse_record(std::map<std::string, std::string> metadata);

/// The number that stands for a tag in the statistics.
int64_t tag_number(const std::string& tag);

std::string record_text(const ModelRecord& record);

}  // namespace reverie
