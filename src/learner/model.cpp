#include "learner/model.hpp"

#include <algorithm>
#include <unordered_map>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "learner/operating_point.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostImages = int64_t{1} << 40;
// Room for the largest generator, which a model that only predicts builds and leaves unfilled.
constexpr int64_t kMostValuesLeftOut = int64_t{1} << 25;

std::vector<OptionInfo> defaults_of(const std::string& method, const std::string& budget,
                                    Settings settings) {
  std::erase_if(settings, [](const auto& each) { return each.first != kRecipeOption; });
  return options_of(*make_method(method, budget, settings)).describe();
}

/// The settings under another budget or recipe. Those that both agree on keep the model's value, as
/// do those that shape the networks, and those that were switched off.
Settings with_new_defaults(const ModelRecord& record, const LearnerOptions& options) {
  const std::string budget = options.budget.value_or(record.budget);
  Settings settings = record.settings;
  const std::vector<OptionInfo> before = defaults_of(record.method, record.budget, settings);
  if (TrainingPlan::usual_recipe(parse_budget(budget)) !=
      TrainingPlan::usual_recipe(parse_budget(record.budget)))
    settings.erase(kRecipeOption);
  if (options.settings.contains(kRecipeOption))
    settings[kRecipeOption] = options.settings.at(kRecipeOption);
  const std::vector<OptionInfo> after = defaults_of(record.method, budget, settings);
  for (std::size_t i = 0; i < after.size(); ++i) {
    const auto now = settings.find(after[i].name);
    if (now != settings.end() && now->second == "0" && before[i].value != "0") continue;
    if (after[i].value != before[i].value && (!record.is_built() || !after[i].fixed)) {
      settings[after[i].name] = after[i].value;
    }
  }
  return settings;
}

bool is_sane(ImageShape shape) {
  return shape.height > 0 && shape.width > 0 && shape.height <= kMaxImagePixels / shape.width &&
         (shape.channels == 1 || shape.channels == 3 || shape.is_vectors());
}

Slots stored_slots(Method& method, const ModelRecord& record) {
  Slots slots = method.slots();
  if (record.predicts_only) std::erase_if(slots, [](const Slot& slot) { return !slot.predicts; });
  return slots;
}

/// Checks the tasks against the classes, and makes the method's room for them.
void grow_to(Method& method, const ModelRecord& record, Initializer& blank) {
  const bool by_task = method.abilities().grows_by_task;
  std::unordered_map<std::string, int64_t> positions;
  for (const std::string& name : record.classes) positions.emplace(name, positions.size());
  TaskClasses classes;
  for (const TaskInfo& task : record.tasks) {
    classes = {classes.total, classes.total, {}};
    if (task.classes.empty()) fail("a task has no class");
    for (const LearnedClass& each : task.classes) {
      const auto within = [](int64_t value, int64_t low, int64_t high) {
        return value >= low && value <= high;
      };
      if (!positions.contains(each.name) || !within(each.images, 1, kMostImages) ||
          !within(each.distinct_images, 1, each.images) || !within(each.held_out, 0, each.images) ||
          !within(each.correct, 0, each.held_out) || !within(each.expected_per_mille, -1, 1000))
        fail("its classes do not match its tasks");
      classes.present.push_back(positions[each.name]);
      classes.total = std::max(classes.total, classes.present.back() + 1);
    }
    if (by_task) method.grow(classes, blank);
  }
  if (classes.total != std::ssize(record.classes)) fail("its classes do not match its tasks");
  if (!by_task && classes.total > 0) method.grow({0, classes.total, {}}, blank);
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
  Initializer blank = Initializer::blank(values + (record.predicts_only ? kMostValuesLeftOut : 0));
  method->build(record.input, blank);
  grow_to(*method, record, blank);
  const Slots slots = stored_slots(*method, record);
  adopt(slots, tensors);
  method->validate(std::ssize(record.classes), record.predicts_only);
  move_to(slots, device);
  return method;
}

Model copy_of(const Model& model, at::Device device) {
  return {model.record, rebuild(model.record, snapshot(model.slots()), device), model.seen,
          model.erased, model.access};
}

Slots Model::slots() const {
  return stored_slots(*method, record);
}

void Model::require_whole(const std::string& action) const {
  if (record.predicts_only) {
    fail<UsageError>(
        "this model only predicts, so it cannot {}; use the one that it was exported from", action);
  }
}

StatisticalMethod& Model::require_statistics(const std::string& action) const {
  require_whole(action);
  if (statistical() == nullptr) {
    fail<UsageError>(
        "only models with class statistics, as the default has, can {}: {} keeps its classes in "
        "trained weights",
        action, record.method);
  }
  return *statistical();
}

const Predictor& Model::ready(const Engine& engine) const {
  const std::scoped_lock lock(predictor->lock);
  if (predictor->last_layer.layers.empty()) {
    Network whole = frozen(method->network(engine));
    predictor->last_layer = {{whole.layers.back()}};
    predictor->logit_offsets =
        logit_offsets(record.operating_point, record.classes).to(engine.device());
    whole.layers.pop_back();
    predictor->trunk = std::move(whole);
  }
  return *predictor;
}

Answer Model::answer(const Tensor& images, const Engine& engine) const {
  const Tensor features = forward(ready(engine).trunk, to_input(images), {engine});
  return {features, logits(features, engine)};
}

Tensor Model::logits(const Tensor& features, const Engine& engine) const {
  const Predictor& own = ready(engine);
  return forward(own.last_layer, features, {engine}) + own.logit_offsets;
}

Tensor Model::novelty(const Tensor& features) const {
  if (statistical() == nullptr) return {};
  std::unique_lock lock(predictor->lock);
  if (!predictor->novelty)
    predictor->novelty = statistical()->head().novelty.scorer(features.device());
  lock.unlock();
  return predictor->novelty(features);
}

Fingerprints ModelRecord::fingerprints() const {
  Fingerprints all;
  for (const TaskInfo& task : tasks) {
    for (const LearnedClass& each : task.classes) all.emplace(each.fingerprint, each.name);
  }
  return all;
}

Dataset ModelRecord::reading(const Dataset& images) const {
  ImageList list = images.images();
  list.rule = pixels;
  list.unify_numbers(classes);
  return Dataset(std::move(list));
}

int64_t tag_number(const std::string& tag) {
  return tag.empty() ? kUntagged : Secret::of(tag).number();
}

ModelRecord configured(ModelRecord record, const LearnerOptions& options) {
  const bool trained = record.is_built();
  if (options.method && *options.method != record.method &&
      !(trained && *options.method == kAutomatic)) {
    const std::string method = method_info(*options.method).name;
    if (trained) {
      fail<UsageError>("the model learns with {}, and cannot change to {}", record.method, method);
    }
    if (record.method != kAutomatic || method != method_info(record.method).name)
      record.settings.clear();
    record.method = *options.method;
  }
  Settings settings = with_new_defaults(record, options);
  for (const auto& [name, value] : choices_among(options.settings, record.method))
    settings[name] = value;
  record.budget = options.budget.value_or(record.budget);
  record.pixels = record.pixels.with(options.pixels, trained);
  record.seed = options.seed.value_or(record.seed);

  const std::unique_ptr<Method> method = make_method(record.method, record.budget, settings);
  method->input_shape({0, 0, 1});  // Refuses a size that the network cannot take.
  if (record.method == kAutomatic) {
    record.settings = settings;
    return record;
  }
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
