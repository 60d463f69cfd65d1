#pragma once

#include <optional>
#include <string>
#include <vector>

#include "console.hpp"
#include "reverie/compare.hpp"
#include "reverie/learner.hpp"
#include "reverie/server.hpp"
#include "table.hpp"

namespace reverie::cli {

/// The command line, parsed.
struct Arguments {
  std::string model;
  std::vector<std::string> data;
  std::optional<std::string> classes;
  std::string prefix;
  std::optional<std::string> label;
  DataOptions data_options;
  LearnerOptions options;
  Runtime runtime;
  Format format = Format::table;
  std::string features_from;
  std::vector<std::string> tags;
  int top = 1;
  bool unknown = false;
  std::vector<std::string> rename;
  std::vector<std::string> join;
  std::optional<std::string> into;
  std::vector<std::string> drop;
  std::string experiment;
  std::vector<std::uint64_t> seeds;
  std::vector<std::string> only;
  std::string report;
  std::vector<std::string> held_out;
  std::string out;
  bool int8 = false;
  int per_class = 12;
  CompareOptions comparison;
  std::string explain;
  Targets targets;
  bool clears_targets = false;
  ServerOptions server;
};

/// With the options given: for a trained model, `--backbone` says where its weights are now.
Learner load(const Arguments& arguments);

/// `part` is the one to read of a file that has several.
Dataset open_data(const Arguments& arguments, const std::vector<std::string>& sources,
                  const std::string& part);

/// Returns at Ctrl-C, or at SIGTERM.
void wait_for_stop_signal();

bool changes_classes(const Arguments& arguments);
bool has_other_options(const ModelInfo& model, const ModelInfo& before);

// Each returns the exit status.
int learn(const Arguments& arguments, Console& console);
int predict(const Arguments& arguments, Console& console);
int evaluate(const Arguments& arguments, Console& console);
int info(const Arguments& arguments, Console& console);
int dream(const Arguments& arguments, Console& console);
int audit(const Arguments& arguments, Console& console);
int export_model(const Arguments& arguments, Console& console);
int tune(const Arguments& arguments, Console& console);
int forget(const Arguments& arguments, Console& console);
int undo(const Arguments& arguments, Console& console);
int classes(const Arguments& arguments, Console& console);
int merge(const Arguments& arguments, Console& console);
int encode(const Arguments& arguments, Console& console);
int compare(const Arguments& arguments, Console& console);
int serve(const Arguments& arguments, Console& console);
int run(const Arguments& arguments, Console& console);
int list_methods(const Arguments& arguments, Console& console);

}  // namespace reverie::cli
