#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "reverie/dataset.hpp"
#include "reverie/options.hpp"

namespace reverie {

/// A learner of your own, to be run beside an experiment's methods.
class OutsideLearner {
 public:
  virtual ~OutsideLearner() = default;

  virtual void learn(const Dataset& task) = 0;

  /// The classes learned so far.
  virtual std::vector<std::string> classes() = 0;

  /// images x classes() probabilities.
  virtual std::vector<double> probabilities(const Dataset& images) = 0;
};

using OutsideFactory = std::function<std::shared_ptr<OutsideLearner>(std::uint64_t seed)>;

struct ExperimentOptions {
  std::vector<std::uint64_t> seeds = {};   ///< Replace the file's, unless empty.
  std::optional<std::string> budget = {};  ///< Replaces the file's.
  std::vector<std::string> only = {};  ///< Names of variants, streams or both, to run only those.
  /// More variants, by name. Their results are never reused, since their code may have changed.
  std::map<std::string, OutsideFactory> outside = {};
  /// Called before each task with what is about to run and, once known, the seconds left in all.
  std::function<void(const std::string& task, std::optional<double> seconds_left)> on_task = {};
};

struct Metric {
  std::string name;
  double mean = 0;
  std::optional<double> spread = {};  ///< The sample standard deviation, given two seeds or more.
};

/// One variant on one stream, over its seeds.
struct Summary {
  std::string stream;
  std::string variant;
  int seeds = 0;
  std::vector<Metric> metrics;
};

/// The names of the experiments that come with Reverie.
std::vector<std::string> shipped_experiments();

/// Runs a TOML file or a shipped experiment, and writes its results into the folder `out`. Tasks
/// that are already there are not run again, and runs that another process holds are left to it.
std::vector<Summary> run_experiment(const std::string& experiment, const std::filesystem::path& out,
                                    const ExperimentOptions& options = {},
                                    const Runtime& runtime = {});

}  // namespace reverie
