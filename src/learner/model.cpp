#include "learner/model.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostImages = int64_t{1} << 40;

/// The settings under another budget. Those that the two budgets agree on keep the model's value,
/// as do those that shape the networks.
Settings with_budget(const ModelRecord& record, const std::string& budget) {
  Settings settings = record.settings;
  const std::vector<OptionInfo> before = method_options(record.method, record.budget);
  const std::vector<OptionInfo> after = method_options(record.method, budget);
  for (std::size_t i = 0; i < after.size(); ++i) {
    if (after[i].value != before[i].value && (!record.is_built() || !after[i].fixed)) {
      settings[after[i].name] = after[i].value;
    }
  }
  return settings;
}

/// Whether naming this backbone asks for anything. Methods other than analytic always learn from
/// scratch, and a model's backbone has been chosen.
bool is_a_choice(const std::string& backbone, const ModelRecord& record) {
  return backbone != "auto" && (backbone != "none" || record.method == "analytic");
}

bool is_sane(ImageShape shape) {
  return shape.height > 0 && shape.width > 0 && shape.height <= kMaxImagePixels / shape.width &&
         (shape.channels == 1 || shape.channels == 3 || shape.is_vectors());
}

}  // namespace

std::unique_ptr<Method> rebuild(const ModelRecord& record, const NamedTensors& tensors,
                                at::Device device) {
  std::unique_ptr<Method> method = make_method(record.method, record.budget, record.settings);
  if (!is_sane(record.input) || (record.native.height != 0 && !is_sane(record.native)) ||
      record.classes.size() > kMaxClasses || method->input_shape(record.input) != record.input) {
    fail("its input shape does not suit its settings");
  }
  int64_t values = 0;
  for (const auto& [name, tensor] : tensors) values += tensor.numel();
  if (std::ssize(record.classes) > values) fail("it has more classes than values");
  Initializer blank = Initializer::blank(values);
  method->build(record.input, blank);

  std::map<std::string, int64_t> positions;
  for (const std::string& name : record.classes) positions.emplace(name, positions.size());
  TaskClasses classes;
  for (const TaskInfo& task : record.tasks) {
    classes = {classes.total, classes.total, {}};
    if (task.classes.empty()) fail("a task has no class");
    for (const LearnedClass& each : task.classes) {
      if (!positions.contains(each.name) || each.images < 1 || each.images > kMostImages)
        fail("its classes do not match its tasks");
      classes.present.push_back(positions[each.name]);
      classes.total = std::max(classes.total, classes.present.back() + 1);
    }
    method->grow(classes, blank);
  }
  if (classes.total != std::ssize(record.classes)) fail("its classes do not match its tasks");
  adopt(method->slots(), tensors);
  move_to(method->slots(), device);
  return method;
}

Model copy_of(const Model& model, at::Device device) {
  return {model.record, rebuild(model.record, snapshot(model.method->slots()), device),
          model.has_dropped_classes};
}

Answer Model::answer(const Tensor& images, const Engine& engine) const {
  std::unique_lock lock(predictor->lock);
  if (!predictor->features) {
    Network whole = frozen(method->network(engine));
    predictor->last_layer = {{whole.layers.back()}};
    whole.layers.pop_back();
    predictor->features = std::move(whole);
  }
  const Network& trunk = *predictor->features;
  lock.unlock();
  const Tensor features = forward(trunk, to_input(images), {engine});
  return {features, forward(predictor->last_layer, features, {engine})};
}

bool ModelRecord::has_learned(const std::string& name, const std::string& fingerprint) const {
  return std::ranges::any_of(tasks, [&](const TaskInfo& task) {
    return std::ranges::any_of(task.classes, [&](const LearnedClass& each) {
      return each.fingerprint == fingerprint && each.name == name;
    });
  });
}

ModelRecord configured(ModelRecord record, const LearnerOptions& options) {
  const bool trained = record.is_built();
  if (options.method && !(trained && *options.method == "auto")) {
    const std::string method = method_info(*options.method).name;
    if (trained && method != record.method) {
      fail<UsageError>("the model learns with {}, and cannot change to {}", record.method, method);
    }
    if (method != record.method) record.settings.clear();
    record.method = method;
    record.is_automatic = *options.method == "auto";
  }
  Settings settings = options.budget ? with_budget(record, *options.budget) : record.settings;
  for (const auto& [name, value] : options.settings) {
    if (name != "backbone" || is_a_choice(value, record)) settings[name] = value;
  }
  record.budget = options.budget.value_or(record.budget);
  record.seed = options.seed.value_or(record.seed);

  const std::unique_ptr<Method> method = make_method(record.method, record.budget, settings);
  method->input_shape({0, 0, 1});  // Refuses a size that the network cannot take.
  for (const OptionInfo& option : options_of(*method).describe()) {
    std::string& value = record.settings[option.name];
    if (trained && option.fixed && option.value != value) {
      fail<UsageError>("option '{}' is {} in the model, and cannot change after the first task",
                       option.name, value);
    }
    value = option.value;
  }
  return record;
}

}  // namespace reverie
