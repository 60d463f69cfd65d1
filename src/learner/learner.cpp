#include "reverie/learner.hpp"

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/model.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

constexpr int kMaxDreamsPerClass = 64;

}  // namespace

Learner::Learner(const LearnerOptions& options, Runtime runtime) : runtime_(std::move(runtime)) {
  const Engine checked(runtime_);
  ModelRecord record;
  record.method = resolve_method("auto");
  record.budget = "standard";
  model_ = std::make_shared<Model>(Model{configured(record, options), nullptr});
}

Learner Learner::load(const fs::path& path, Runtime runtime) {
  Learner learner({}, std::move(runtime));
  learner.model_ = std::make_shared<Model>(load_model(path, Engine(learner.runtime_).device()));
  return learner;
}

void Learner::configure(const LearnerOptions& options) {
  Model next{configured(model_->record, options), nullptr};
  if (model_->method) {
    const Engine engine(runtime_);
    Settings& settings = next.record.settings;
    const bool moved = settings.contains("backbone.revision") &&
                       settings["backbone"] != model_->record.settings.at("backbone");
    if (moved) settings["backbone.revision"].clear();
    next.method = rebuild(next.record, tensors_of(model_->method->slots()), engine.device());
    if (moved) {
      next.method->settle(next.record.input, engine);
      settings = options_of(*next.method).values();
    }
  }
  model_ = std::make_shared<Model>(std::move(next));
}

void Learner::dream(const fs::path& png, int per_class, std::uint64_t seed) const {
  if (per_class < 1 || per_class > kMaxDreamsPerClass) {
    fail<UsageError>("images per class must be from 1 to {}, not {}", kMaxDreamsPerClass,
                     per_class);
  }
  const Model& model = trained();
  const Generator* generator = model.method->generator();
  if (generator == nullptr) {
    fail("method {} has no image generator; dfgr and dfgr-plus have", model.record.method);
  }
  if (ascii_lower(png.extension().string()) != ".png") {
    fail<UsageError>("'{}' must end in .png", png.string());
  }
  AtomicFile file(png);
  const int64_t classes = std::ssize(model.record.classes);
  const double truncation =
      parse_number<double>(model.record.settings.at("replay.truncation")).value_or(1);
  const Tensor images = generator->sample(at::arange(classes).repeat_interleave(per_class),
                                          truncation, Random(seed), Engine(runtime_));
  file.write(encode_sheet(images.cpu().unflatten(0, {classes, per_class}), model.record.classes));
  file.commit();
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

  std::map<std::string, int64_t> bytes;
  for (const Slot& slot : model_->method->slots()) {
    bytes[slot.name.substr(0, slot.name.find('.'))] += static_cast<int64_t>(slot.tensor->nbytes());
  }
  for (const auto& [name, size] : bytes) info.parts.push_back({name, size});
  return info;
}

void Learner::save(const fs::path& path) const {
  save_model(trained(), path);
}

const Model& Learner::trained() const {
  if (model_->record.tasks.empty()) fail<UsageError>("the learner has not learned a task yet");
  return *model_;
}

}  // namespace reverie
