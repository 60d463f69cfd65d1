#include "learner/erasure.hpp"

#include "core/fail.hpp"
#include "learner/operating_point.hpp"
#include "methods/registry.hpp"

namespace reverie {

std::vector<std::string> erase_from_record(Model& model, const BatchTest& is_erased) {
  StatisticalMethod& method = *model.statistical();
  const Ledger& ledger = method.ledger();
  std::vector<TaskInfo>& tasks = model.record.tasks;
  std::set<std::string> heirs;
  for (const Tensor& label : ledger.classes.index({ledger.parts.inherited > 0}).unbind())
    heirs.insert(model.record.classes[label.item<int64_t>()]);

  bool founding = false;
  bool corrections = false;
  bool inherited = false;
  std::set<std::string> tags;
  for (TaskInfo& task : tasks) {
    std::erase_if(task.classes, [&](const LearnedClass& each) {
      if (!is_erased(task, each)) return false;
      founding |= task.founding;
      corrections |= task.shaped_corrections;
      inherited |= task.tag.empty() && heirs.contains(each.name);
      tags.insert(task.tag);
      model.erased.insert(each.fingerprint);
      return true;
    });
  }
  std::erase_if(tasks, [](const TaskInfo& task) { return task.classes.empty(); });
  if (tasks.empty())
    fail<UsageError>("a model must keep at least one class; to erase them all, delete its files");
  model.seen.keep_only(model.record.fingerprints());

  if (founding) {
    method.drop_adapters();
    model.record.settings = options_of(method).values();
  }

  std::vector<std::string> remains;
  const auto remain = [&](const char* what) {
    remains.push_back(std::string("not all is erased: ") + what);
  };
  const Traces traces = method.traces();
  if (traces.encoder && founding)
    remain(
        "the encoder learned its filters from these images, and they remain; only a new model is "
        "rid of that");
  if (const PixelRule& rule = model.record.pixels;
      founding && rule.has_own_range() && !rule.type.empty())
    remain("the range of samples was measured on these images, and those two numbers remain");
  if (traces.networks)
    remain(
        "experts or a generator that learned from these images may remain; only a new model is rid "
        "of that");
  if (method.abilities().epsilon > 0) {
    if (std::ranges::any_of(tasks, [&](const TaskInfo& task) { return tags.contains(task.tag); }))
      remain("their share of the noisy covariance remains, under the model's epsilon");
  } else if (inherited && std::ranges::any_of(tasks, [&](const TaskInfo& task) {
               return std::ranges::any_of(task.classes, [&](const LearnedClass& each) {
                 return heirs.contains(each.name);
               });
             })) {
    remain(
        "format 1 summed their covariance with other classes', and that sum remains until all "
        "those are dropped");
  }
  if (has_thresholds(model.record.operating_point))
    remain("the thresholds may have been tuned while the model knew these images; tune it again");
  if (corrections)
    remain(
        "other images were corrected while the model knew these, and the weight that they got "
        "remains");
  return remains;
}

}  // namespace reverie
