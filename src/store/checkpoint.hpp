#pragma once

#include <chrono>

#include "core/engine.hpp"
#include "store/safetensors.hpp"

namespace reverie {

/// Does nothing if `path` holds something else.
void remove_checkpoint(const fs::path& path);

/// The progress of one call to `learn`. That call is a fixed sequence of stretches of work, with
/// cheap and repeatable code between them. To resume, it is made again: finished stretches get
/// their results from here, and the one that was cut off goes on.
class CheckpointFile {
 public:
  /// Takes up the file if it was written for the same `job`, and else ignores it.
  CheckpointFile(std::string job, const Engine& engine);

 private:
  friend class Stretch;
  using Clock = std::chrono::steady_clock;

  void save(const NamedTensors& unfinished);

  fs::path path_;
  TensorFile contents_;
  int64_t stretches_ = 0;
  Clock::duration interval_;
  Clock::time_point due_;
};

/// A counted run of steps that can stop and go on. Without a checkpoint file it only counts.
class Stretch {
 public:
  /// Restores `results` and `working` to where an earlier call got. Together they must hold all
  /// that changes from step to step; only `results` is kept of a finished stretch.
  Stretch(const Engine& engine, Slots results, const Slots& working = {});

  int64_t done() const { return done_; }
  bool finished() const { return finished_; }

  /// Reports progress, between steps. Saves if it is time, or if the report cancels the work.
  void report(const Progress& progress);

  /// The same from within a step, whose work is lost if the report cancels it.
  void report_within(const Progress& progress) const;

  void finish();

 private:
  void save() const;

  const Engine& engine_;
  Slots results_;
  Slots all_;
  std::string prefix_;
  int64_t done_ = 0;
  bool finished_ = false;
};

}  // namespace reverie
