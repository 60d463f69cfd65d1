#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "reverie/experiment.hpp"
#include "store/files.hpp"

namespace reverie {

struct DataSpec {
  std::string name;
  std::string train;
  std::string test;
  std::string where;  ///< "file:line: key", for errors.
};

enum class Scenario : std::uint8_t { class_incremental, data_incremental, permuted, task_labelled };

/// A sequence of tasks.
struct StreamSpec {
  struct Task {
    std::string classes;
    std::string where;
  };

  std::string name;
  Scenario scenario = Scenario::class_incremental;
  std::vector<DataSpec> data;
  std::vector<Task> tasks;  ///< If empty, `task_count` tasks are made.
  std::int64_t task_count = 0;
  bool shuffle_classes = false;
  bool shared_labels = false;
  double long_tail = 1;
  double validation = 0;
  std::string tasks_where;
};

/// A method with settings.
struct Variant {
  std::string name;
  LearnerOptions options;
  std::vector<std::string> streams;  ///< Empty for all.
  OutsideFactory outside = {};       ///< Takes the place of `options`.
};

/// An experiment file, checked, with its grids spelled out.
struct Plan {
  std::vector<StreamSpec> streams;
  std::vector<Variant> variants;
  std::vector<std::uint64_t> seeds;
};

/// Reads a file, or else a shipped experiment of that name. Errors give the line and the key.
Plan read_plan(const std::string& experiment, const ExperimentOptions& options);

/// The shipped experiments' names and texts. CMake generates it from experiments/.
std::map<std::string, std::string> shipped_texts();

}  // namespace reverie
