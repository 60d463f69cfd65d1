#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <fmt/chrono.h>

#include <algorithm>
#include <ctime>
#include <set>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "learner/estimates.hpp"
#include "learner/feedback.hpp"
#include "learner/founding.hpp"
#include "learner/metrics_log.hpp"
#include "learner/model.hpp"
#include "learner/operating_point.hpp"
#include "learner/screening.hpp"
#include "methods/lesson.hpp"
#include "methods/registry.hpp"
#include "reverie/learner.hpp"
#include "store/checkpoint.hpp"

namespace reverie {
namespace {

void report_reading(const PixelRule& before, const ImageList& list, const Engine& engine) {
  for (const std::string& note : list.label_notes) engine.warn(note);
  if (before.range || !list.rule.range || !list.rule.has_own_range()) return;
  engine.warn(fmt::format(
      "from now on the model shows {} samples from {} as black to {} as white; for a wider range, "
      "start a new one with --range",
      list.rule.type, list.rule.range->black, list.rule.range->white));
}

/// Progress in tenths, so that it does not give away how many images there are.
Runtime with_rounded_progress(Runtime runtime) {
  if (!runtime.on_progress) return runtime;
  runtime.on_progress = [next = runtime.on_progress](const Progress& now) {
    next({now.phase, std::max<int64_t>(1, 10 * now.done / std::max<int64_t>(now.total, 1)), 10});
  };
  return runtime;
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
  std::string text =
      fmt::format("{} {} {} {} {} {} {}", record_text(model.record), data.sequence_hash(),
                  engine.runtime().device, engine.runtime().precision,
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
  if (model.method->abilities().reads_images_once) return;  // Its statistics would show it.
  const Tensor sample = data.batch(at::zeros({1}, at::kLong)).images;
  if (!model.answer(sample, engine).logits.softmax(1).isfinite().all().item<bool>()) {
    fail("training left the predictions not finite; lower the learning rate");
  }
}

void note_corrections(ModelRecord& record, const TaskInfo& learned) {
  if (learned.corrected == 0) return;
  record.corrections += learned.corrected;
  for (TaskInfo& each : record.tasks)
    each.shaped_corrections |= each.tag.empty() || each.tag != learned.tag;
}

/// For a task whose images the model has all learned before. They are not counted again, but if
/// there are only a few, any that it answers wrongly get another try.
TaskInfo revisit(Model& model, const Dataset& images, const Screening& screening,
                 const Engine& engine) {
  TaskInfo result;
  const std::optional<std::string> tag = screening.only_tag();
  std::vector<std::string>& names = model.record.classes;
  if (model.statistical() != nullptr && tag && images.size() <= kMostCheckedImages) {
    const TaskData data(images, model.record.input, names, engine);
    Findings findings;
    const Task task{data,
                    {std::ssize(names), std::ssize(names), data.classes()},
                    Random(0),
                    engine,
                    findings,
                    names,
                    tag_number(*tag),
                    logit_offsets(model.record.operating_point, names)};
    move_to(model.method->slots(), engine.device());
    model.statistical()->revisit(task);
    result = record_of(task, names);
    result.classes.clear();
    result.tag = *tag;
    note_corrections(model.record, result);
    warn_of_corrections(task, names);
  }
  result.skipped = screening.skipped();
  if (result.corrected == 0)
    engine.warn("the model has already learned exactly these images, and stays as it is");
  return result;
}

void warn_of_repeats(const TaskClasses& classes, double epsilon, const Engine& engine) {
  if (classes.present[0] >= classes.old) return;
  engine.warn(
      fmt::format("epsilon {} holds for an image that is given once, and a private model cannot "
                  "tell if one comes again; give only new images",
                  epsilon));
}

}  // namespace

TaskInfo Learner::learn(const Dataset& images, const std::string& tag) {
  require_allowed(model_->record.method, runtime_);
  model_->require_whole("learn");
  require_class_limit(images, model_->record.classes);
  const Dataset measured = as_read(model_->record, images);
  report_reading(model_->record.pixels, measured.images(), Engine(runtime_));
  const Runtime runtime = with_metrics_log(runtime_, std::ssize(model_->record.tasks) + 1);
  const at::AutoGradMode gradients(true);  // The host program may have switched them off.
  const Random random = Random(model_->record.seed).fork(std::ssize(model_->record.tasks));
  Initializer initializer(random.fork("weights"));
  Model next = model_->method ? copy_of(*model_, at::kCPU)
                              : first_model(model_->record, measured, initializer, Engine(runtime));
  ModelRecord& record = next.record;
  record.pixels.range = measured.images().rule.range;
  record.pixels.type = measured.images().rule.type;
  const Dataset task = record.reading(measured);
  const bool is_statistical = next.statistical() != nullptr;
  const bool is_private = next.method->abilities().epsilon > 0;
  if (!tag.empty()) next.require_statistics("keep a tag apart");
  Engine engine(is_private ? with_rounded_progress(runtime) : runtime);

  // Equal vectors may well be separate cases, and a method that can forget needs all the images.
  Screening screening(*model_, is_statistical && !is_private && !record.input.is_vectors());
  const auto only_revisit = [&] {
    const TaskInfo result = revisit(next, task, screening, engine);
    if (result.corrected > 0) model_ = std::make_shared<Model>(std::move(next));
    return result;
  };
  const Dataset fresh = screening.unseen_files(task);
  if (fresh.size() == 0 && screening.skipped() > 0) return only_revisit();
  const int64_t old_classes = std::ssize(record.classes);
  TaskData data(fresh, record.input, record.classes, engine,
                next.method->abilities().reads_images_once
                    ? 0
                    : TaskData::default_memory_bytes(engine.device()));
  const Tensor unseen = screening.unseen_pixels(data, record.classes);
  if (!unseen.any().item<bool>()) return only_revisit();
  if (is_statistical) data.keep(unseen);

  Findings findings;
  const Task lesson{data,
                    {old_classes, std::ssize(record.classes), data.classes()},
                    random,
                    engine,
                    findings,
                    record.classes,
                    tag_number(composed(tag)),
                    logit_offsets(record.operating_point, record.classes)};
  next.method->grow(lesson.classes, initializer);
  move_to(next.method->slots(), engine.device());
  screening.report(data, record.classes, engine);
  warn_of_labels(record, data, old_classes, /*of_images=*/!is_private, engine);
  if (is_private) warn_of_repeats(lesson.classes, next.method->abilities().epsilon, engine);
  warn_of_method(record, task, old_classes, engine);
  next.method->require_room(data.batch(at::zeros({1}, at::kLong)).images, engine);
  std::optional<CheckpointFile> checkpoint;
  if (!runtime_.checkpoint_file.empty() && engine.ranks() == 1) {
    engine.checkpoint = &checkpoint.emplace(job_identity(next, data, engine), engine);
  }
  next.method->learn(lesson);
  record.settings = options_of(*next.method).values();
  require_finite(next, data, engine);

  TaskInfo learned = record_of(lesson, record.classes);
  learned.tag = composed(tag);
  if (!tag.empty()) learned.date = fmt::format("{:%F}", fmt::gmtime(std::time(nullptr)));
  learned.founding = !model_->method;
  learned.skipped = is_statistical ? screening.skipped() : 0;
  record.tasks.push_back({learned.classes, learned.tag, learned.date, learned.founding});
  record.private_tasks += is_private ? 1 : 0;
  note_corrections(record, learned);
  screening.remember(data, next.seen);
  add_estimates(learned, estimates_of(next));
  learned.losses = losses_between(*model_, next);
  warn_of_thresholds(record, engine);
  warn_of_outcome(lesson, learned, record.classes);
  model_ = std::make_shared<Model>(std::move(next));
  return learned;
}

}  // namespace reverie
