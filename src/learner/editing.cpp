// Changes to a model's classes that need no images.

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "learner/erasure.hpp"
#include "learner/feedback.hpp"
#include "learner/operating_point.hpp"
#include "methods/registry.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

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

/// Renames the classes in the tasks and the operating point. One whose new name is "" goes.
void rename_in_tasks(ModelRecord& record, const std::vector<std::string>& names) {
  record.operating_point = renamed(record.operating_point, record.classes, names);
  std::map<std::string, std::string> new_names;
  for (std::size_t i = 0; i < names.size(); ++i) new_names[record.classes[i]] = names[i];
  for (TaskInfo& task : record.tasks) {
    for (LearnedClass& each : task.classes) {
      each.name = new_names[each.name];
      each.collides_with = new_names[each.collides_with];
      if (each.collides_with == each.name) each.collides_with.clear();
    }
    std::erase_if(task.classes, [](const LearnedClass& each) { return each.name.empty(); });
  }
  std::erase_if(record.tasks, [](const TaskInfo& task) { return task.classes.empty(); });
}

/// Gives each class the name at its position. Classes of one name join, and "" drops a class.
std::shared_ptr<const Model> regrouped(Model model, const std::vector<std::string>& names,
                                       const std::string& action, const Engine& engine) {
  StatisticalMethod& method = model.require_statistics(action);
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
  warn_of_thresholds(model.record, engine);
  model.seen.keep_only(model.record.fingerprints());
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

std::vector<std::string> Learner::drop_classes(const std::vector<std::string>& classes) {
  const std::vector<std::string>& before = trained().record.classes;
  std::vector<std::string> names = before;
  for (const std::string& name : classes) names[position_of(name, before)].clear();
  std::set<std::string> dropped;
  for (const std::string& name : classes) dropped.insert(composed(name));
  const Engine engine(runtime_);
  Model next = copy_of(trained(), engine.device());
  next.require_statistics("drop classes");
  const std::vector<std::string> remains =
      erase_from_record(next, [&](const TaskInfo& /*task*/, const LearnedClass& each) {
        return dropped.contains(each.name);
      });
  model_ = regrouped(std::move(next), names, "drop classes", engine);
  for (const std::string& each : remains) engine.warn(each);
  return remains;
}

std::vector<std::string> Learner::forget(const std::vector<std::string>& tags) {
  const Engine engine(runtime_);
  Model next = copy_of(trained(), engine.device());
  StatisticalMethod& method = next.require_statistics("forget a tag");
  std::vector<std::string> known;
  for (const TagInfo& tag : info().tags) known.push_back(tag.name);
  std::set<std::string> gone;
  for (const std::string& tag : tags) {
    if (!std::ranges::contains(known, composed(tag)))
      fail<UsageError>("the model has no tag '{}'; {}", tag, suggest(tag, known));
    gone.insert(composed(tag));
  }
  const std::vector<std::string> remains = erase_from_record(
      next,
      [&](const TaskInfo& task, const LearnedClass& /*each*/) { return gone.contains(task.tag); });
  for (const std::string& tag : gone) method.erase(tag_number(tag));

  // The classes that are left, in the order in which the other tasks brought them.
  std::map<std::string, int64_t> positions;
  for (const std::string& name : std::exchange(next.record.classes, {}))
    positions.emplace(name, positions.size());
  ClassGroups groups;
  for (const TaskInfo& task : next.record.tasks) {
    for (const LearnedClass& each : task.classes) {
      const auto first = positions.extract(each.name);
      if (first.empty()) continue;
      next.record.classes.push_back(each.name);
      groups.push_back({first.mapped()});
    }
  }
  for (TaskInfo& task : next.record.tasks) {
    for (LearnedClass& each : task.classes) {
      if (positions.contains(each.collides_with)) each.collides_with.clear();
    }
  }
  next.record.operating_point =
      renamed(next.record.operating_point, next.record.classes, next.record.classes);
  method.regroup(groups, engine);
  model_ = std::make_shared<Model>(std::move(next));
  for (const std::string& each : remains) engine.warn(each);
  return remains;
}

Learner Learner::without_classes() const {
  Learner blank = *this;
  Model next = copy_of(trained(), Engine(runtime_).device());
  next.record.corrections = next.record.private_tasks = 0;
  next.record.operating_point = {};
  blank.model_ = regrouped(std::move(next), std::vector<std::string>(model_->record.classes.size()),
                           "lend their features", Engine(runtime_));
  return blank;
}

void Learner::merge(const Learner& other) {
  Model next = copy_of(trained(), Engine(runtime_).device());
  ModelRecord& record = next.record;
  const ModelRecord& theirs = other.trained().record;
  next.require_statistics("be merged").append(other.trained().require_statistics("be merged"));
  if (theirs.input != record.input) {
    fail("its features differ: it scales images to another size or colour");
  }
  record.pixels = record.pixels.merged_with(theirs.pixels);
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
  if (record.operating_point == OperatingPoint()) record.operating_point = theirs.operating_point;
  record.tasks.insert(record.tasks.end(), theirs.tasks.begin(), theirs.tasks.end());
  record.classes.insert(record.classes.end(), theirs.classes.begin(), theirs.classes.end());
  record.corrections += theirs.corrections;
  record.private_tasks += theirs.private_tasks;
  next.seen.add(other.trained().seen);
  next.erased.insert(other.trained().erased.begin(), other.trained().erased.end());
  next.access = next.access.shared_with(other.trained().access);
  const std::vector<std::string> names = record.classes;
  model_ = regrouped(std::move(next), names, "be merged", Engine(runtime_));
}

}  // namespace reverie
