#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace reverie {

/// A method's options by name, with values as text: {{"classifier.steps", "500"}}.
using Settings = std::map<std::string, std::string>;

/// The values of an image's samples that become black and white.
struct SampleRange {
  double black = 0;
  double white = 0;
  bool operator==(const SampleRange&) const = default;
};

/// How images are read. The model keeps each choice. Bands and pages count from 1: one gives a grey
/// image, and three give red, green and blue.
struct PixelOptions {
  /// For samples other than bytes. Empty measures it on the first task that has any.
  std::optional<SampleRange> range = {};
  std::vector<int> bands = {};
  std::vector<int> pages = {};
  bool operator==(const PixelOptions&) const = default;
};

/// What to learn with. A field left empty keeps the model's value, or the default for a new model.
struct LearnerOptions {
  std::optional<std::string> method = {};  ///< One of methods(), or "auto" (the default).
  std::optional<std::string> budget = {};  ///< "quick", "standard" (the default) or "paper".
  std::optional<std::uint64_t> seed = {};  ///< Defaults to 0.
  Settings settings = {};                  ///< See method_options().
  PixelOptions pixels = {};
};

struct Progress {
  std::string phase;
  std::int64_t done = 0;
  std::int64_t total = 0;
  std::optional<double> loss = {};
  /// Other values that the phase follows, such as "replay.probabilities".
  std::map<std::string, std::vector<double>> watched = {};
};

/// Several processes that share one job. See reverie/cluster.hpp.
class Cluster;

/// Where and how to compute. None of it is saved with a model.
struct Runtime {
  std::string device = "cpu";  ///< "cpu", "cuda" or "cuda:N".
  /// "fp32", "bf16", "int8" (for a transformer backbone; the rest is as under "auto"), or "auto":
  /// int8 and bf16 where the hardware has them.
  std::string precision = "auto";
  int threads = 0;               ///< Sets LibTorch's thread count. 0 leaves it: all cores.
  bool fused = true;             ///< False runs the plain twin of every fused operation.
  bool skip_unreadable = false;  ///< Warn about a damaged image and go on, instead of failing.
  /// Allows the references `rehearsal` and `joint`, which store images. Experiments set it.
  bool keep_images = false;
  std::string metrics_file = {};  ///< `learn` appends a line of JSON to it every ten steps.
  /// Where `learn` keeps its progress, so that the same call can go on from it. `save` removes it.
  std::string checkpoint_file = {};
  double checkpoint_seconds = 20;  ///< The least time between two checkpoints.
  std::shared_ptr<Cluster> cluster = {};
  /// Called on the calling thread. Throw from it to cancel; the learner stays as it was.
  std::function<void(const Progress&)> on_progress = {};
  std::function<void(const std::string&)> on_warning = {};
  bool warn_of_forgetting = true;  ///< When a method that is known to forget gets new classes.
};

struct MethodInfo {
  std::string name;
  std::string summary;
  bool forgets = false;       ///< Known to lose old classes when new ones are added.
  bool keeps_images = false;  ///< A reference, for experiments only.
};

struct OptionInfo {
  std::string name;
  std::string value;
  std::string range;
  std::string help;
  bool fixed = false;  ///< Shapes the networks, so it cannot change after the first task.
};

std::vector<MethodInfo> methods();

/// The options of a method, with their defaults under a budget.
std::vector<OptionInfo> method_options(const std::string& method,
                                       const std::string& budget = "standard");

}  // namespace reverie
