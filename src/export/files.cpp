#include "core/fail.hpp"
#include "core/text.hpp"
#include "learner/model.hpp"
#include "reverie/learner.hpp"

namespace reverie {

void Learner::export_onnx(const fs::path& path, bool int8) const {
  check_output(path, {".onnx"});
  write_file(path, onnx(int8), trained().access);
}

void Learner::export_predictor(const fs::path& path) const {
  if (ascii_lower(path.extension().string()) != ".reverie")
    fail<UsageError>("'{}' must end in .reverie", path.string());
  const WriteLock lock(path);
  if (fs::exists(path) && !load_model(path, at::kCPU).record.predicts_only) {
    fail("'{}' is a model that can learn, and the export would replace it; choose another name",
         path.string());
  }
  ModelRecord record = trained().record;
  record.predicts_only = true;
  // Tags may name customers, and only serve forget().
  for (TaskInfo& task : record.tasks) task.tag = task.date = "";
  for (TaskInfo& task : record.tasks) {
    for (LearnedClass& each : task.classes) each.fingerprint.clear();
  }
  write_model(
      {.record = record, .method = rebuild(record, tensors_of(trained().slots()), at::kCPU)}, path,
      trained().access.for_output(path));
}

}  // namespace reverie
