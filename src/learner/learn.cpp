#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "learner/estimates.hpp"
#include "learner/feedback.hpp"
#include "learner/metrics_log.hpp"
#include "learner/model.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"
#include "reverie/learner.hpp"
#include "store/checkpoint.hpp"

namespace reverie {
namespace {

/// The model that a first task starts from.
Model first_model(ModelRecord record, const Dataset& task, Initializer& initializer,
                  const Engine& engine) {
  const Recipe recipe = choose_recipe({record.method, record.settings}, task);
  std::unique_ptr<Method> method = make_method(recipe.method, record.budget, recipe.settings);
  method->settle(task.images().typical_shape(), engine);
  record.method = recipe.method;
  record.settings = options_of(*method).values();
  record.native = task.native_shape();
  record.input = method->input_shape(record.native);
  method->build(record.input, initializer);
  return {std::move(record), std::move(method)};
}

/// The task's classes whose images the model has learned before.
std::vector<int64_t> repeated_classes(const TaskData& data, const ModelRecord& record) {
  const Fingerprints known = record.fingerprints();
  std::vector<int64_t> repeated = data.classes();
  std::erase_if(repeated, [&](int64_t label) {
    return !contains(known, data.fingerprint(label), record.classes[label]);
  });
  return repeated;
}

void leave_out(TaskData& data, const std::vector<int64_t>& labels, const ModelRecord& record,
               const Engine& engine) {
  if (labels.empty()) return;
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const int64_t label : labels) names.push_back(record.classes[label]);
  engine.warn(fmt::format("already learned, and not counted again: {}", fmt::join(names, ", ")));
  data.drop_classes(labels);
}

void require_class_limit(const Dataset& task, const std::vector<std::string>& known) {
  std::set<std::string> names(known.begin(), known.end());
  for (const ClassCount& each : task.classes()) names.insert(each.name);
  if (std::ssize(names) > kMaxClasses)
    fail("the model would have {} classes, over the limit of {}", names.size(), kMaxClasses);
}

void warn_of_method(const ModelRecord& record, const Dataset& task, int64_t old_classes,
                    const Engine& engine) {
  if (engine.runtime().warn_of_forgetting && method_info(record.method).forgets &&
      (old_classes == 0 || std::ssize(record.classes) > old_classes)) {
    engine.warn(fmt::format(
        "{} is known to forget old classes when new ones are added; the default method does not",
        record.method));
  }
  if (old_classes > 0 && record.native.channels == 1 && record.input.channels == 1 &&
      task.native_shape().channels > 1) {
    engine.warn("the model's first task was grey, so these colour images are learned as grey");
  }
}

/// Text that differs whenever the model after the task would.
std::string job_identity(const Model& model, const TaskData& data, const Engine& engine) {
  std::string text = fmt::format(
      "{} {} {} {} {} {}", record_text(model.record), data.sequence_hash(), engine.runtime().device,
      c10::toString(engine.activations()), engine.fused(), at::get_num_threads());
  for (const Slot& slot : model.method->slots()) text += hash_of(slot.tensor->cpu().contiguous());
  return hash_of(at::from_blob(text.data(), {std::ssize(text)}, at::kByte));
}

void require_finite(const Model& model, const TaskData& data, const Engine& engine) {
  for (const Slot& slot : model.method->slots()) {
    if (slot.tensor->is_floating_point() && !slot.tensor->isfinite().all().item<bool>()) {
      fail("training left '{}' not finite; lower the learning rate", slot.name);
    }
  }
  const Tensor sample = data.batch(at::zeros({1}, at::kLong)).images;
  if (!model.answer(sample, engine).logits.softmax(1).isfinite().all().item<bool>()) {
    fail("training left the predictions not finite; lower the learning rate");
  }
}

/// For a task whose images the model has all learned before. They are not counted again, but any
/// that it answers wrongly get another try.
TaskInfo revisit(const Model& model, const Task& task) {
  if (StatisticalMethod* method = model.statistical()) method->revisit(task);
  TaskInfo result = record_of(task, model.record.classes);
  result.classes.clear();
  if (result.corrected == 0)
    task.engine.warn("the model has already learned exactly these images, and stays as it is");
  warn_of_corrections(task, model.record.classes);
  return result;
}

}  // namespace

TaskInfo Learner::learn(const Dataset& task) {
  require_allowed(model_->record.method, runtime_);
  model_->require_whole("learn");
  require_class_limit(task, model_->record.classes);
  Engine engine(with_metrics_log(runtime_, std::ssize(model_->record.tasks) + 1));
  const at::AutoGradMode gradients(true);  // The host program may have switched them off.
  const Random random = Random(model_->record.seed).fork(std::ssize(model_->record.tasks));
  Initializer initializer(random.fork("weights"));
  Model next = model_->method ? copy_of(*model_, at::kCPU)
                              : first_model(model_->record, task, initializer, engine);
  ModelRecord& record = next.record;

  const int64_t old_classes = std::ssize(record.classes);
  TaskData data(task, record.input, record.classes, engine,
                next.method->abilities().reads_images_once ? 0 : TaskData::default_memory_bytes());
  const std::vector<int64_t> repeated = repeated_classes(data, record);
  const bool is_repeat = repeated.size() == data.classes().size();
  // A method that can forget needs them all.
  if (!is_repeat && next.statistical() != nullptr) leave_out(data, repeated, record, engine);
  Findings findings;
  const Task lesson{
      data, {old_classes, std::ssize(record.classes), data.classes()}, random, engine, findings};
  if (!is_repeat) next.method->grow(lesson.classes, initializer);
  move_to(next.method->slots(), engine.device());
  if (is_repeat) {
    const TaskInfo result = revisit(next, lesson);
    if (result.corrected > 0) model_ = std::make_shared<Model>(std::move(next));
    return result;
  }

  warn_of_labels(record, data, old_classes, engine);
  warn_of_method(record, task, old_classes, engine);
  if (engine.device().is_cpu())
    next.method->require_room(data.batch(at::zeros({1}, at::kLong)).images, engine);
  std::optional<CheckpointFile> checkpoint;
  if (!runtime_.checkpoint_file.empty() && engine.ranks() == 1) {
    engine.checkpoint = &checkpoint.emplace(job_identity(next, data, engine), engine);
  }
  next.method->learn(lesson);
  require_finite(next, data, engine);

  TaskInfo learned = record_of(lesson, record.classes);
  record.tasks.push_back({learned.classes});
  add_estimates(learned, estimates_of(next));
  learned.losses = losses_between(*model_, next);
  warn_of_outcome(lesson, learned, record.classes);
  model_ = std::make_shared<Model>(std::move(next));
  return learned;
}

}  // namespace reverie
