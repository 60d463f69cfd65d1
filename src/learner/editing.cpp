// Changes to a model's classes that need no images.

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/model.hpp"
#include "methods/registry.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

StatisticalMethod& editable(const Model& model, const std::string& action) {
  model.require_whole(action);
  if (model.statistical() == nullptr) {
    fail<UsageError>(
        "only models with class statistics, as the default has, can {}: {} keeps its classes in "
        "trained weights",
        action, model.record.method);
  }
  return *model.statistical();
}

std::size_t position_of(const std::string& name, const std::vector<std::string>& classes) {
  const auto found = std::ranges::find(classes, composed(name));
  if (found == classes.end()) {
    fail<UsageError>("the model has no class '{}'; {}", name, suggest(name, classes));
  }
  return found - classes.begin();
}

std::string valid_name(const std::string& name) {
  if (name.empty()) fail<UsageError>("a class's name cannot be empty");
  return composed(name);
}

/// Renames the classes in the tasks. One whose new name is "" goes.
void rename_in_tasks(ModelRecord& record, const std::vector<std::string>& names) {
  std::map<std::string, std::string> renamed;
  for (std::size_t i = 0; i < names.size(); ++i) renamed[record.classes[i]] = names[i];
  for (TaskInfo& task : record.tasks) {
    for (LearnedClass& each : task.classes) {
      each.name = renamed[each.name];
      each.collides_with = renamed[each.collides_with];
      if (each.collides_with == each.name) each.collides_with.clear();
    }
    std::erase_if(task.classes, [](const LearnedClass& each) { return each.name.empty(); });
  }
  std::erase_if(record.tasks, [](const TaskInfo& task) { return task.classes.empty(); });
}

/// Gives each class the name at its position. Classes of one name join, and "" drops a class.
std::shared_ptr<const Model> regrouped(Model model, const std::vector<std::string>& names,
                                       const std::string& action, const Engine& engine) {
  StatisticalMethod& method = editable(model, action);
  rename_in_tasks(model.record, names);
  std::vector<std::string>& classes = model.record.classes;
  classes.clear();
  ClassGroups groups;
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i].empty()) continue;
    const auto [group, is_new] = positions.emplace(names[i], groups.size());
    if (is_new) {
      classes.push_back(names[i]);
      groups.emplace_back();
    }
    groups[group->second].push_back(static_cast<int64_t>(i));
  }
  method.regroup(groups, engine);
  return std::make_shared<Model>(std::move(model));
}

}  // namespace

void Learner::rename_class(const std::string& from, const std::string& to) {
  Model next = copy_of(trained(), Engine(runtime_).device());
  std::vector<std::string> names = next.record.classes;
  names[position_of(from, names)] = valid_name(to);
  if (std::ranges::count(names, valid_name(to)) > 1) {
    fail<UsageError>("the model already has a class '{}'; join the two if they are one", to);
  }
  rename_in_tasks(next.record, names);
  next.record.classes = names;
  model_ = std::make_shared<Model>(std::move(next));
}

void Learner::join_classes(const std::vector<std::string>& classes, const std::string& into) {
  const std::vector<std::string>& before = trained().record.classes;
  std::vector<std::string> names = before;
  for (const std::string& name : classes) names[position_of(name, before)] = valid_name(into);
  model_ = regrouped(copy_of(trained(), Engine(runtime_).device()), names, "join classes",
                     Engine(runtime_));
}

void Learner::drop_classes(const std::vector<std::string>& classes) {
  const std::vector<std::string>& before = trained().record.classes;
  std::vector<std::string> names = before;
  for (const std::string& name : classes) names[position_of(name, before)].clear();
  if (std::ranges::all_of(names, &std::string::empty)) {
    fail<UsageError>("a model must keep at least one class");
  }
  Model next = copy_of(trained(), Engine(runtime_).device());
  next.has_dropped_classes = true;
  model_ = regrouped(std::move(next), names, "drop classes", Engine(runtime_));
}

Learner Learner::without_classes() const {
  Learner blank = *this;
  blank.model_ = regrouped(copy_of(trained(), Engine(runtime_).device()),
                           std::vector<std::string>(model_->record.classes.size()),
                           "lend their features", Engine(runtime_));
  return blank;
}

void Learner::merge(const Learner& other) {
  Model next = copy_of(trained(), Engine(runtime_).device());
  ModelRecord& record = next.record;
  const ModelRecord& theirs = other.trained().record;
  editable(next, "be merged").append(editable(other.trained(), "be merged"));
  if (theirs.input != record.input) {
    fail("its features differ: it scales images to another size or colour");
  }
  record.settings = options_of(*next.method).values();
  const Fingerprints ours = record.fingerprints();
  for (const TaskInfo& task : theirs.tasks) {
    for (const LearnedClass& each : task.classes) {
      if (contains(ours, each.fingerprint, each.name)) {
        fail("both models learned the same images of class '{}', which would count twice",
             each.name);
      }
    }
  }
  record.tasks.insert(record.tasks.end(), theirs.tasks.begin(), theirs.tasks.end());
  record.classes.insert(record.classes.end(), theirs.classes.begin(), theirs.classes.end());
  const std::vector<std::string> names = record.classes;
  model_ = regrouped(std::move(next), names, "be merged", Engine(runtime_));
}

}  // namespace reverie
