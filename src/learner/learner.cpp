#include "reverie/learner.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/estimates.hpp"
#include "learner/model.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

constexpr int kMaxDreamsPerClass = 64;

}  // namespace

Learner::Learner(const LearnerOptions& options, Runtime runtime) : runtime_(std::move(runtime)) {
  const Engine checked(runtime_);
  ModelRecord record;
  record.method = kAutomatic;
  record.budget = "standard";
  model_ = std::make_shared<Model>(Model{record, nullptr});
  configure(options);
}

Learner Learner::load(const fs::path& path, Runtime runtime) {
  Learner learner({}, std::move(runtime));
  learner.model_ = std::make_shared<Model>(load_model(path, Engine(learner.runtime_).device()));
  return learner;
}

void Learner::configure(const LearnerOptions& options) {
  Model next{configured(model_->record, options), nullptr, model_->has_dropped_classes};
  require_allowed(next.record.method, runtime_);
  if (model_->method) {
    const Engine engine(runtime_);
    next.method = rebuild(next.record, tensors_of(model_->slots()), engine.device());
    next.method->reconfigure(model_->record.settings, engine);
    next.record.settings = options_of(*next.method).values();
  }
  model_ = std::make_shared<Model>(std::move(next));
}

void Learner::dream(const fs::path& png, int per_class, std::uint64_t seed) const {
  if (per_class < 1 || per_class > kMaxDreamsPerClass) {
    fail<UsageError>("images per class must be from 1 to {}, not {}", kMaxDreamsPerClass,
                     per_class);
  }
  const Model& model = trained();
  model.require_whole("dream");
  check_output(png, {".png"});
  const Tensor images = model.method->dream(per_class, Random(seed), Engine(runtime_));
  if (!images.defined())
    fail("this {} model has no image generator; --method dfgr, dfgr-plus, dfcil or mfgr trains one",
         model.record.method);
  write_file(png, encode_sheet(images.cpu(), model.record.classes));
}

ModelInfo Learner::info() const {
  const ModelRecord& record = model_->record;
  ModelInfo info{record.method,   record.budget,
                 record.seed,     record.input,
                 record.settings, {},
                 record.tasks,    {}};
  std::map<std::string, int64_t> images;
  for (const TaskInfo& task : record.tasks) {
    for (const LearnedClass& each : task.classes) images[each.name] += each.images;
  }
  for (const std::string& name : record.classes) info.classes.push_back({name, images[name]});
  if (!model_->method) return info;

  info.estimates = estimates_of(*model_);
  for (TaskInfo& task : info.tasks) add_estimates(task, info.estimates);
  info.judges_novelty = model_->statistical() != nullptr;
  info.predicts_only = record.predicts_only;

  std::map<std::string, int64_t> bytes;
  for (const Slot& slot : model_->slots()) {
    bytes[slot.name.substr(0, slot.name.find('.'))] += static_cast<int64_t>(slot.tensor->nbytes());
  }
  for (const auto& [name, size] : bytes) info.parts.push_back({name, size});
  return info;
}

void Learner::save(const fs::path& path) const {
  save_model(trained(), path, trained().has_dropped_classes ? Previous::forget : Previous::keep);
  std::error_code ignored;
  if (!runtime_.checkpoint_file.empty()) fs::remove(runtime_.checkpoint_file, ignored);
}

void Learner::save_copy(const fs::path& path) const {
  save_model(trained(), path, Previous::ignore);
}

void Learner::undo(const fs::path& path) {
  const fs::path previous = previous_of(path);
  if (!fs::exists(previous))
    fail("there is nothing to undo: '{}' does not exist", previous.string());
  load_model(previous, at::kCPU);  // A damaged copy must not replace a whole model.
  replace_file(previous, write_target(path));
  fs::remove(previous);  // Renaming leaves it if the two are links to one file.
}

const Model& Learner::trained() const {
  if (model_->record.tasks.empty()) fail<UsageError>("the learner has not learned a task yet");
  return *model_;
}

}  // namespace reverie
