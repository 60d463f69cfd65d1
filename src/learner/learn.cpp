#include <ATen/Parallel.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "core/memory.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/metrics_log.hpp"
#include "learner/model.hpp"
#include "methods/closed_form.hpp"
#include "methods/registry.hpp"
#include "reverie/learner.hpp"
#include "store/checkpoint.hpp"

namespace reverie {
namespace {

// The share of a new class's held-out images that one old class must take to collide with it.
constexpr double kCollisionShare = 0.25;

/// What auto takes where there is no backbone: dfgr-plus, with the options that were given, and
/// without the parts that add no accuracy. Null if only analytic can take the options.
std::unique_ptr<Method> from_scratch(const ModelRecord& record, ImageShape native) {
  Settings given = {{"generator.steps", "0"}};
  if (native.channels == 1) given["expert.steps"] = "0";
  for (const OptionInfo& option : method_options(record.method)) {
    const std::string& value = record.settings.at(option.name);
    if (value != option.value && !option.name.starts_with("backbone")) given[option.name] = value;
  }
  try {
    std::unique_ptr<Method> method = make_method("dfgr-plus", record.budget, given);
    method->input_shape(native);
    return method;
  } catch (const UsageError&) {
    return nullptr;
  }
}

/// The model that a first task with images of the shape `native` starts from.
Model first_model(ModelRecord record, ImageShape native, Initializer& initializer,
                  const Engine& engine) {
  std::unique_ptr<Method> method = make_method(record.method, record.budget, record.settings);
  method->settle(native, engine);
  if (record.is_automatic && options_of(*method).values().at("backbone") == "none") {
    if (std::unique_ptr<Method> better = from_scratch(record, native)) {
      method = std::move(better);
      record.method = "dfgr-plus";
    }
  }
  record.settings = options_of(*method).values();
  record.native = native;
  record.input = method->input_shape(native);
  method->build(record.input, initializer);
  return {std::move(record), std::move(method)};
}

/// Leaves out the classes whose images the model has learned before, and says whether any are left.
/// A method that can forget needs them all, unless there is nothing else.
bool leave_out_repeats(TaskData& data, const Model& model, const Engine& engine) {
  std::vector<int64_t> repeated;
  std::vector<std::string> names;
  for (const int64_t label : data.classes()) {
    if (!model.record.has_learned(model.record.classes[label], data.fingerprint(label))) continue;
    repeated.push_back(label);
    names.push_back(model.record.classes[label]);
  }
  if (repeated.size() == data.classes().size()) {
    engine.warn("the model has already learned exactly these images, and stays as it is");
    return false;
  }
  if (!repeated.empty() && dynamic_cast<const ClosedForm*>(model.method.get()) != nullptr) {
    engine.warn(fmt::format("already learned, and not counted again: {}", fmt::join(names, ", ")));
    data.drop_classes(repeated);
  }
  return true;
}

void warn_of_lookalikes(const std::vector<std::string>& names, int64_t old_classes,
                        const Engine& engine) {
  std::map<std::string, std::string> seen;
  for (int64_t i = 0; i < std::ssize(names); ++i) {
    const auto [first, is_new] = seen.emplace(loose_name(names[i]), names[i]);
    if (!is_new && i >= old_classes) {
      engine.warn(fmt::format("'{}' and '{}' are learned as two classes", first->second, names[i]));
    }
  }
}

void require_class_limit(const Dataset& task, const std::vector<std::string>& known) {
  std::set<std::string> names(known.begin(), known.end());
  for (const ClassCount& each : task.classes()) names.insert(each.name);
  if (std::ssize(names) > kMaxClasses)
    fail("the model would have {} classes, over the limit of {}", names.size(), kMaxClasses);
}

/// A rough estimate: multiples of the stored tensors, and a batch's activations and gradients.
void require_room(const Model& model, const Tensor& image, const Engine& engine) {
  constexpr double kCopiesToSolve = 9;
  constexpr double kCopiesToTrain = 5;
  Slots slots = model.method->slots();
  std::erase_if(slots, [](const Slot& slot) { return slot.any_length; });
  const auto stored = static_cast<double>(bytes_in(slots));
  if (model.method->only_sums()) {
    return require_memory(kCopiesToSolve * stored, "this task",
                          "use fewer features (filters.width)");
  }
  double batch = 0;
  for (const auto& [name, value] : model.record.settings) {
    if (name.ends_with(".batch")) batch = std::max(batch, parse_number<double>(value).value_or(0));
  }
  int64_t per_image = 0;
  const std::optional<Memory> solved = model.method->memory(engine);
  forward(solved ? solved->trunk : model.method->network(engine), to_input(image),
          {.engine = engine, .bytes = &per_image});
  require_memory(((solved ? kCopiesToSolve : kCopiesToTrain) * stored) +
                     (batch * static_cast<double>(per_image)),
                 "this task", "use smaller batches, images or networks");
}

/// Text that differs whenever the model after the task would.
std::string job_identity(const Model& model, const TaskData& data, const Engine& engine) {
  std::string text = fmt::format(
      "{} {} {} {} {} {}", record_text(model.record), data.sequence_hash(), engine.runtime().device,
      c10::toString(engine.activations()), engine.fused(), at::get_num_threads());
  for (const Slot& slot : model.method->slots()) {
    if (slot.tensor->is_contiguous()) text += hash_of(slot.tensor->cpu());
  }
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

/// `guesses` counts the answers for the class's held-out images.
void add_estimate(LearnedClass& learned, int64_t label, const std::map<int64_t, int64_t>& guesses,
                  int64_t old_classes, const std::vector<std::string>& names,
                  const Engine& engine) {
  int64_t most_taken = 0;
  int64_t taker = 0;
  for (const auto& [guess, count] : guesses) {
    learned.held_out += count;
    if (guess == label) learned.correct = count;
    if (guess < old_classes && count > most_taken) {
      std::tie(taker, most_taken) = std::pair(guess, count);
    }
  }
  if (most_taken < 2 ||
      static_cast<double>(most_taken) < kCollisionShare * static_cast<double>(learned.held_out)) {
    return;
  }
  learned.collides_with = names[taker];
  engine.warn(
      fmt::format("the new class '{}' collides with '{}', which took {} of its {} held-out images",
                  learned.name, learned.collides_with, most_taken, learned.held_out));
}

}  // namespace

TaskInfo Learner::learn(const Dataset& task) {
  require_allowed(model_->record.method, runtime_);
  require_class_limit(task, model_->record.classes);
  Engine engine(with_metrics_log(runtime_, std::ssize(model_->record.tasks) + 1));
  const at::AutoGradMode gradients(true);  // The host program may have switched them off.
  const Random random = Random(model_->record.seed).fork(std::ssize(model_->record.tasks));
  Initializer initializer(random.fork("weights"));
  const ImageShape native = task.images().native_shape();
  Model next = model_->method ? copy_of(*model_, at::kCPU)
                              : first_model(model_->record, native, initializer, engine);
  ModelRecord& record = next.record;

  const int64_t old_classes = std::ssize(record.classes);
  TaskData data(task, record.input, record.classes, engine,
                next.method->only_sums() ? 0 : TaskData::default_memory_bytes());
  if (!leave_out_repeats(data, next, engine)) return {};
  warn_of_lookalikes(record.classes, old_classes, engine);
  if (method_info(record.method).forgets &&
      (old_classes == 0 || std::ssize(record.classes) > old_classes)) {
    engine.warn(fmt::format(
        "{} is known to forget old classes when new ones are added; the default method does not",
        record.method));
  }
  if (native.channels > record.input.channels && record.settings["colour"] == "auto") {
    engine.warn("the model's first task was grey, so these colour images are learned as grey");
  }

  std::map<int64_t, std::map<int64_t, int64_t>> guesses;
  const auto count_guesses = [&](const Tensor& labels, const Tensor& predicted) {
    const Tensor pairs = at::stack({labels, predicted}, 1).cpu();
    const auto at = pairs.accessor<int64_t, 2>();
    for (int64_t i = 0; i < at.size(0); ++i) ++guesses[at[i][0]][at[i][1]];
  };
  const TaskClasses classes{old_classes, std::ssize(record.classes), data.classes()};
  next.method->grow(classes, initializer);
  move_to(next.method->slots(), engine.device());
  if (engine.device().is_cpu())
    require_room(next, data.batch(at::zeros({1}, at::kLong)).images, engine);
  std::optional<CheckpointFile> checkpoint;
  if (!runtime_.checkpoint_file.empty() && engine.ranks() == 1) {
    engine.checkpoint = &checkpoint.emplace(job_identity(next, data, engine), engine);
  }
  next.method->learn({data, classes, random, engine, count_guesses});
  require_finite(next, data, engine);

  TaskInfo learned;
  for (const int64_t label : data.classes()) {
    learned.classes.push_back({record.classes[label], data.class_counts()[label].item<int64_t>(),
                               data.fingerprint(label)});
    add_estimate(learned.classes.back(), label, guesses[label], old_classes, record.classes,
                 engine);
  }
  record.tasks.push_back(learned);
  model_ = std::make_shared<Model>(std::move(next));
  return learned;
}

}  // namespace reverie
