#include "store/checkpoint.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

// Saving takes at most about this share of the time.
constexpr int kWorkPerSave = 30;
constexpr int64_t kFinished = -1;
constexpr const char* kFormat = "reverie-checkpoint";

Slots prefixed(Slots slots, const std::string& prefix) {
  for (Slot& slot : slots) slot.name.insert(0, prefix);
  return slots;
}

}  // namespace

void remove_checkpoint(const fs::path& path) {
  std::error_code ignored;
  const std::string format = read_metadata(path)["format"];
  if (format == kFormat || (format.empty() && path.string().ends_with(kCheckpointEnding)))
    fs::remove(path, ignored);
}

CheckpointFile::CheckpointFile(std::string job, const Engine& engine)
    : path_(engine.runtime().checkpoint_file),
      contents_{{{"format", kFormat}, {"job", std::move(job)}}, {}},
      interval_(std::chrono::duration_cast<Clock::duration>(
          std::chrono::duration<double>(engine.runtime().checkpoint_seconds))),
      due_(Clock::now() + interval_) {
  if (!fs::exists(path_)) return;
  require_own_file(path_, kFormat, kCheckpointEnding);
  try {
    TensorFile found = read_tensor_file(path_);
    if (found.metadata != contents_.metadata) fail("it is of other images or settings");
    contents_ = std::move(found);
    engine.warn(fmt::format("resuming from '{}'", path_.string()));
  } catch (const Error& error) {
    engine.warn(fmt::format("starting anew, not from the checkpoint: {}", error.what()));
  }
}

void CheckpointFile::save(const NamedTensors& unfinished) {
  const Clock::time_point start = Clock::now();
  TensorFile all = contents_;
  all.tensors.insert(unfinished.begin(), unfinished.end());
  write_tensor_file(path_, all, {.mode = 0600});  // Only whoever began the task can go on with it.
  const Clock::duration taken = Clock::now() - start;
  due_ = Clock::now() +
         (interval_.count() > 0 ? std::max(interval_, kWorkPerSave * taken) : interval_);
}

Stretch::Stretch(const Engine& engine, Slots results, const Slots& working) : engine_(engine) {
  if (engine.checkpoint == nullptr) return;
  prefix_ = fmt::format("{}/", engine.checkpoint->stretches_++);
  results_ = prefixed(std::move(results), prefix_);
  all_ = results_ + prefixed(working, prefix_);
  NamedTensors& saved = engine.checkpoint->contents_.tensors;
  if (!saved.contains(prefix_)) return;
  done_ = saved[prefix_].item<int64_t>();
  finished_ = done_ == kFinished;
  restore(finished_ ? results_ : all_, saved);
  if (!finished_)
    std::erase_if(saved, [&](const auto& each) { return each.first.starts_with(prefix_); });
}

void Stretch::report(const Progress& progress) {
  done_ = progress.done;
  report_within(progress);
  if (engine_.checkpoint != nullptr && CheckpointFile::Clock::now() >= engine_.checkpoint->due_)
    save();
}

void Stretch::report_within(const Progress& progress) const {
  try {
    engine_.report(progress);
  } catch (...) {
    if (engine_.checkpoint != nullptr) save();
    throw;
  }
}

void Stretch::finish() {
  if (std::exchange(finished_, true) || engine_.checkpoint == nullptr) return;
  NamedTensors& saved = engine_.checkpoint->contents_.tensors;
  saved.merge(snapshot(results_));
  saved[prefix_] = at::full({}, kFinished, at::kLong);
}

void Stretch::save() const {
  NamedTensors state = tensors_of(all_);
  state[prefix_] = at::full({}, done_, at::kLong);
  try {
    engine_.checkpoint->save(state);
  } catch (const Error& error) {  // The work itself may still succeed.
    engine_.checkpoint->due_ = CheckpointFile::Clock::time_point::max();
    engine_.warn(fmt::format("going on without checkpoints: {}", error.what()));
  }
}

}  // namespace reverie
