#include "reverie/learner.hpp"

#include <ATen/core/grad_mode.h>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/model.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

constexpr int kMaxDreamsPerClass = 64;

void require_finite(Method& method) {
  for (const Slot& slot : method.slots()) {
    if (!slot.tensor->isfinite().all().item<bool>()) {
      fail("training left '{}' not finite; lower the learning rate", slot.name);
    }
  }
}

TaskInfo describe(const TaskData& data, const std::vector<std::string>& names) {
  TaskInfo task;
  for (const int64_t label : data.classes()) {
    task.classes.push_back({names[label], data.class_counts()[label].item<int64_t>()});
  }
  return task;
}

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
    next.method =
        rebuild(next.record, tensors_of(model_->method->slots()), Engine(runtime_).device());
  }
  model_ = std::make_shared<Model>(std::move(next));
}

TaskInfo Learner::learn(const Dataset& task) {
  const Engine engine(runtime_);
  const at::AutoGradMode gradients(true);  // The host program may have switched them off.
  Model next{model_->record, nullptr};
  ModelRecord& record = next.record;
  const Random random = Random(record.seed).fork(std::ssize(record.tasks));
  Initializer initializer(random.fork("weights"));
  const ImageShape native = task.images().native_shape();
  if (model_->method) {
    next.method = rebuild(record, tensors_of(model_->method->slots()), at::kCPU);
  } else {
    next.method = make_method(record.method, record.budget, record.settings);
    record.input = next.method->input_shape(native);
    next.method->build(record.input, initializer);
  }

  const int64_t old_classes = std::ssize(record.classes);
  const TaskData data(task, record.input, record.classes, engine);
  if (native.channels > record.input.channels && record.settings["colour"] == "auto") {
    engine.warn("the model's first task was grey, so these colour images are learned as grey");
  }
  const TaskClasses classes{old_classes, std::ssize(record.classes), data.classes()};
  next.method->grow(classes, initializer);
  move_to(next.method->slots(), engine.device());
  next.method->learn({data, classes, random, engine});
  require_finite(*next.method);
  const Tensor sample = data.batch(at::zeros({1}, at::kLong)).images;
  if (!next.method->logits(sample, engine).softmax(1).isfinite().all().item<bool>()) {
    fail("training left the predictions not finite; lower the learning rate");
  }

  record.tasks.push_back(describe(data, record.classes));
  model_ = std::make_shared<Model>(std::move(next));
  return model_->record.tasks.back();
}

void Learner::dream(const fs::path& png, int per_class, std::uint64_t seed) const {
  if (per_class < 1 || per_class > kMaxDreamsPerClass) {
    fail<UsageError>("images per class must be from 1 to {}, not {}", kMaxDreamsPerClass,
                     per_class);
  }
  const Model& model = trained();
  const Generator* generator = model.method->generator();
  if (generator == nullptr) fail("method {} has no image generator", model.record.method);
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
    for (const ClassCount& each : task.classes) images[each.name] += each.images;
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
  if (!model_->method) fail<UsageError>("the learner has not learned a task yet");
  return *model_;
}

}  // namespace reverie
