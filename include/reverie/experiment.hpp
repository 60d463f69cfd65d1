#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "reverie/options.hpp"

namespace reverie {

struct ExperimentOptions {
  std::vector<std::uint64_t> seeds = {};   ///< Replace the file's, unless empty.
  std::optional<std::string> budget = {};  ///< Replaces the file's.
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
