#include "methods/registry.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/method.hpp"

namespace reverie {
namespace {

struct Entry {
  MethodInfo info;
  std::function<std::unique_ptr<Method>(const TrainingPlan&)> make;
};

auto without_recipes(MethodFactory make) {
  return [make = std::move(make)](const TrainingPlan& plan) { return make(plan.budget); };
}

MethodInfo forgetful(const char* name, const char* summary) {
  return {.name = name, .summary = summary, .forgets = true};
}

MethodInfo reference(const char* name, const char* summary) {
  return {.name = name, .summary = summary, .keeps_images = true};
}

std::vector<Entry>& entries() {
  static std::vector<Entry> all = {
      {{"analytic", "A closed-form head on frozen features; auto's choice with a backbone"},
       without_recipes(make_analytic)},
      {{"dfgr-plus", "A closed-form head and an expert for each task; auto's choice from scratch"},
       without_recipes(make_dfgr_plus)},
      {{"dfgr", "Data-free generative replay"}, make_dfgr},
      {{"ewgn-plus", "Our EWGN: a context for each task, gated by input density"},
       without_recipes(make_ewgn_plus)},
      {{"ewgn", "Elastic weight generation"}, make_ewgn},
      {{"dfcil", "Always Be Dreaming: replay from an inverted classifier"}, make_dfcil},
      {{"mfgr", "Memory-free generative replay"}, make_mfgr},
      {forgetful("wgn", "Weight generation without consolidation"), make_wgn},
      {forgetful("lwf", "Learning without forgetting"), make_lwf},
      {forgetful("lwm", "Learning without memorizing"), make_lwm},
      {forgetful("ewc", "Elastic weight consolidation"), make_ewc},
      {forgetful("si", "Synaptic intelligence"), make_si},
      {forgetful("mas", "Memory aware synapses"), make_mas},
      {forgetful("naive", "Plain fine-tuning: the lower bound"), make_naive},
      {reference("rehearsal", "In run only: keeps 20 images of each class"), make_rehearsal},
      {reference("joint", "In run only: keeps every image, as the upper bound"), make_joint},
  };
  return all;
}

const Entry& find(const std::string& name) {
  const std::string wanted = name == "auto" ? "analytic" : name;
  std::vector<std::string> names = {"auto"};
  for (const Entry& entry : entries()) {
    if (entry.info.name == wanted) return entry;
    names.push_back(entry.info.name);
  }
  fail<UsageError>("unknown method '{}'; {}", name, suggest(name, names));
}

}  // namespace

void register_method(MethodInfo info, MethodFactory make) {
  const auto same = [&](const Entry& entry) { return entry.info.name == info.name; };
  if (info.name == "auto" || std::ranges::any_of(entries(), same))
    fail<UsageError>("there is already a method '{}'", info.name);
  entries().push_back({std::move(info), without_recipes(std::move(make))});
}

MethodInfo method_info(const std::string& name) {
  return find(name).info;
}

Settings choices_among(Settings settings, const std::string& method) {
  const auto backbone = settings.find("backbone");
  const bool takes_none = find(method).info.name == "analytic";
  if (backbone != settings.end() &&
      (backbone->second == "auto" || (backbone->second == "none" && !takes_none))) {
    settings.erase(backbone);
  }
  return settings;
}

std::unique_ptr<Method> make_method(const std::string& name, const std::string& budget,
                                    const Settings& settings) {
  TrainingPlan plan{parse_budget(budget), TrainingPlan::usual_recipe(parse_budget(budget))};
  if (settings.contains(kRecipeOption)) plan.recipe = settings.at(kRecipeOption);
  std::unique_ptr<Method> method = find(name).make(plan);
  options_of(*method).apply(settings);
  return method;
}

void require_allowed(const std::string& method, const Runtime& runtime) {
  if (method_info(method).keeps_images && !runtime.keep_images) {
    fail<UsageError>("the method {} keeps images, so it is only a reference for 'reverie run'",
                     method);
  }
}

OptionTable options_of(Method& method) {
  OptionTable table;
  method.declare(table);
  return table;
}

std::vector<MethodInfo> methods() {
  std::vector<MethodInfo> all;
  all.reserve(entries().size());
  for (const Entry& entry : entries()) all.push_back(entry.info);
  return all;
}

std::vector<OptionInfo> method_options(const std::string& method, const std::string& budget) {
  std::vector<OptionInfo> options = options_of(*make_method(method, budget)).describe();
  const auto recipe = std::ranges::find(options, kRecipeOption, &OptionInfo::name);
  if (recipe == options.end()) return options;
  const auto defaults = [&](const char* whose) {
    return options_of(*make_method(method, budget, {{kRecipeOption, whose}})).values();
  };
  const Settings published = defaults("published");
  std::vector<std::string> changes;
  for (const auto& [name, value] : defaults("tuned")) {
    if (name != kRecipeOption && value != published.at(name))
      changes.push_back(fmt::format("{} from {} to {}", name, published.at(name), value));
  }
  recipe->help += fmt::format(" Our tuning changes {}.", fmt::join(changes, ", "));
  return options;
}

}  // namespace reverie
