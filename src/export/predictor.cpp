#include "core/fail.hpp"
#include "learner/model.hpp"
#include "reverie/learner.hpp"

namespace reverie {

void Learner::export_predictor(const fs::path& path) const {
  check_output(path, {".reverie"});
  const WriteLock lock(path);
  if (fs::exists(path) && !load_model(path, at::kCPU).record.predicts_only) {
    fail("'{}' is a model that can learn, and the export would replace it; choose another name",
         path.string());
  }
  ModelRecord record = trained().record;
  record.predicts_only = true;
  for (TaskInfo& task : record.tasks) {
    for (LearnedClass& each : task.classes) each.fingerprint.clear();
  }
  save_model({record, rebuild(record, tensors_of(trained().slots()), at::kCPU)}, path,
             Previous::ignore);
}

}  // namespace reverie
