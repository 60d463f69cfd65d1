#include "methods/registry.hpp"

#include <array>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

struct Entry {
  const char* name;
  std::unique_ptr<Method> (*make)(Budget);
  const char* summary;
};

constexpr auto kMethods = std::to_array<Entry>({
    {"analytic", make_analytic, "A closed-form head on frozen features; what auto chooses"},
    {"dfgr-plus", make_dfgr_plus,
     "Our DFGR: classifies from class statistics that follow the features"},
    {"dfgr", make_dfgr, "Data-free generative replay, as published"},
    {"ewgn-plus", make_ewgn_plus, "Our EWGN: a context for each task, gated by input density"},
    {"ewgn", make_ewgn, "Elastic weight generation, as published"},
    {"wgn", make_wgn, "Weight generation without consolidation"},
    {"ewc", make_ewc, "Elastic weight consolidation"},
    {"naive", make_naive, "Plain fine-tuning, which forgets: the lower bound"},
});

const Entry& find(const std::string& name) {
  const std::string wanted = name == "auto" ? "analytic" : name;
  std::vector<std::string> names = {"auto"};
  for (const Entry& entry : kMethods) {
    if (entry.name == wanted) return entry;
    names.emplace_back(entry.name);
  }
  fail<UsageError>("unknown method '{}'; {}", name, suggest(name, names));
}

}  // namespace

std::string resolve_method(const std::string& name) {
  return find(name).name;
}

std::unique_ptr<Method> make_method(const std::string& name, const std::string& budget,
                                    const Settings& settings) {
  std::unique_ptr<Method> method = find(name).make(parse_budget(budget));
  options_of(*method).apply(settings);
  return method;
}

OptionTable options_of(Method& method) {
  OptionTable table;
  method.declare(table);
  return table;
}

std::vector<MethodInfo> methods() {
  std::vector<MethodInfo> all;
  all.reserve(kMethods.size());
  for (const Entry& entry : kMethods) all.push_back({entry.name, entry.summary});
  return all;
}

std::vector<OptionInfo> method_options(const std::string& method, const std::string& budget) {
  return options_of(*make_method(method, budget)).describe();
}

}  // namespace reverie
