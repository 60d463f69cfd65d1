#include "experiment/plan.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "experiment/toml_entry.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

constexpr std::size_t kMaxVariants = 10000;

/// A path is relative to the experiment file. A name such as "mnist:train" stays as it is.
std::string locate(const std::string& source, const fs::path& folder) {
  std::error_code ignored;
  const bool known =
      source.contains(':') && !source.contains(".npz:") && !fs::exists(folder / source, ignored);
  return known ? source : (folder / source).string();
}

DataSpec read_data(const TomlEntry& entry, const fs::path& folder) {
  if (entry.is_text()) {
    const std::string name = entry.text();
    std::error_code ignored;
    const fs::path root = folder / name;
    if (!fs::is_directory(root / "train", ignored)) {
      return {name, name + ":train", name + ":test", entry.where()};
    }
    return {name, (root / "train").string(), (root / "test").string(), entry.where()};
  }
  entry.allow_keys({"name", "train", "test"});
  const std::string train = entry.require("train").text();
  const auto name = entry.find("name");
  const auto test = entry.find("test");
  return {name ? name->text() : train, locate(train, folder),
          test ? locate(test->text(), folder) : "", entry.where()};
}

void read_tasks(const TomlEntry& entry, StreamSpec& stream) {
  if (stream.scenario == Scenario::data_incremental) {
    if (const auto tasks = entry.find("tasks")) {
      tasks->refuse("here each entry of 'data' is a task");
    }
    return;
  }
  if (stream.data.size() > 1) {
    entry.require("data").refuse("only data-incremental takes several sets");
  }
  const TomlEntry tasks = entry.require("tasks");
  stream.tasks_where = tasks.where();
  if (!tasks.is_list() || stream.scenario == Scenario::permuted) {
    stream.task_count = tasks.integer({1, 10000});
    return;
  }
  for (const TomlEntry& task : tasks.items()) stream.tasks.push_back({task.text(), task.where()});
}

StreamSpec read_stream(const TomlEntry& entry, const fs::path& folder, double validation) {
  entry.allow_keys(
      {"name", "scenario", "data", "tasks", "shuffle_classes", "shared_labels", "long_tail"});
  StreamSpec stream;

  stream.validation = validation;
  if (const auto scenario = entry.find("scenario")) {
    stream.scenario = static_cast<Scenario>(
        scenario->choice({"class-incremental", "data-incremental", "permuted", "task-labelled"}));
  }
  for (const TomlEntry& data : entry.require("data").items()) {
    stream.data.push_back(read_data(data, folder));
    if (stream.data.back().test.empty() && validation == 0) {
      data.refuse("needs 'test', or a validation share");
    }
  }
  const auto name = entry.find("name");
  stream.name = name ? name->text() : stream.data[0].name;
  read_tasks(entry, stream);

  const bool permuted = stream.scenario == Scenario::permuted;
  stream.shared_labels = permuted;
  if (const auto shared = entry.find("shared_labels")) {
    if (!permuted && stream.scenario != Scenario::data_incremental) {
      shared->refuse("applies only to data-incremental and permuted streams");
    }
    stream.shared_labels = shared->flag();
  }
  if (const auto shuffle = entry.find("shuffle_classes")) {
    if (permuted || stream.scenario == Scenario::data_incremental) {
      shuffle->refuse("applies only when classes are split into tasks");
    }
    stream.shuffle_classes = shuffle->flag();
  }
  if (const auto tail = entry.find("long_tail")) stream.long_tail = tail->number({1, 1e6});
  return stream;
}

/// Changes the options as `change` does, and blames `entry` if a learner would refuse them.
void checked(const TomlEntry& entry, LearnerOptions& options, const LearnerOptions& change) {
  if (change.method) options.method = change.method;
  if (change.budget) options.budget = change.budget;
  for (const auto& [name, value] : change.settings) options.settings[name] = value;
  at_place(entry.where(), [&] { const Learner learner(options, {.keep_images = true}); });
}

std::vector<Variant> expand_grid(const TomlEntry& grid, const Variant& base) {
  std::vector<Variant> variants = {base};
  for (const TomlEntry& axis : grid.leaves()) {
    const std::vector<TomlEntry> values = axis.items();
    if (variants.size() * values.size() > kMaxVariants) {
      axis.refuse(fmt::format("the grid has over {} points", kMaxVariants));
    }
    std::vector<Variant> finer;
    for (const Variant& variant : variants) {
      for (const TomlEntry& value : values) {
        finer.push_back(variant);
        finer.back().name += fmt::format(" {}={}", axis.key(), value.setting());
        checked(value, finer.back().options, {.settings = {{axis.key(), value.setting()}}});
      }
    }
    variants = std::move(finer);
  }
  return variants;
}

std::vector<Variant> read_variant(const TomlEntry& entry, const LearnerOptions& common,
                                  const std::vector<std::string>& stream_names) {
  Variant variant{"", common, {}};
  const TomlEntry method = entry.is_text() ? entry : entry.require("method");
  variant.name = method.text();
  checked(method, variant.options, {.method = method.text()});
  if (entry.is_text()) return {variant};

  entry.allow_keys({"name", "method", "budget", "streams", "set", "grid"});
  if (const auto name = entry.find("name")) variant.name = name->text();
  if (const auto budget = entry.find("budget")) {
    checked(*budget, variant.options, {.budget = budget->text()});
  }
  if (const auto streams = entry.find("streams")) {
    for (const TomlEntry& name : streams->items()) {
      variant.streams.push_back(stream_names[name.choice(stream_names)]);
    }
  }
  if (const auto set = entry.find("set")) {
    for (const TomlEntry& value : set->leaves()) {
      checked(value, variant.options, {.settings = {{value.key(), value.setting()}}});
    }
  }
  const auto grid = entry.find("grid");
  return grid ? expand_grid(*grid, variant) : std::vector{variant};
}

void add_name(std::vector<std::string>& names, const std::string& name, const TomlEntry& entry) {
  if (std::ranges::find(names, name) != names.end()) {
    entry.refuse(fmt::format("the name '{}' is taken; give this one another 'name'", name));
  }
  names.push_back(name);
}

/// Keeps all if none of them is named.
template <class Named>
void keep_named(std::vector<Named>& all, const std::vector<std::string>& names) {
  const auto unnamed = [&](const Named& each) { return !std::ranges::contains(names, each.name); };
  if (!std::ranges::all_of(all, unnamed)) std::erase_if(all, unnamed);
}

Plan read(const TomlEntry& root, const fs::path& folder, const ExperimentOptions& options) {
  root.allow_keys({"seeds", "budget", "validation", "methods", "stream", "variant"});
  Plan plan;
  if (const auto seeds = root.find("seeds")) {
    for (const TomlEntry& seed : seeds->items()) plan.seeds.push_back(seed.integer({0, 1e15}));
  }
  LearnerOptions common;
  if (const auto budget = root.find("budget")) checked(*budget, common, {.budget = budget->text()});
  const auto validation = root.find("validation");

  std::vector<std::string> stream_names;
  for (const TomlEntry& entry : root.require("stream").items()) {
    plan.streams.push_back(
        read_stream(entry, folder, validation ? validation->number({0, 0.9}) : 0));
    add_name(stream_names, plan.streams.back().name, entry);
  }
  std::vector<std::string> variant_names;
  for (const char* key : {"methods", "variant"}) {
    const auto list = root.find(key);
    for (const TomlEntry& entry : list ? list->items() : std::vector<TomlEntry>()) {
      for (const Variant& variant : read_variant(entry, common, stream_names)) {
        add_name(variant_names, variant.name, entry);
        plan.variants.push_back(variant);
      }
    }
  }
  for (const auto& [name, make] : options.outside) {
    add_name(variant_names, name, root);
    plan.variants.push_back({.name = name, .options = {}, .streams = {}, .outside = make});
  }
  if (plan.variants.empty()) root.refuse("needs 'methods' or a [[variant]]");
  for (const std::string& name : options.only) {
    if (std::ranges::count(variant_names, name) + std::ranges::contains(stream_names, name))
      continue;
    variant_names.insert(variant_names.end(), stream_names.begin(), stream_names.end());
    fail<UsageError>("the experiment has no variant or stream '{}'; {}", name,
                     suggest(name, variant_names));
  }
  keep_named(plan.variants, options.only);
  keep_named(plan.streams, options.only);
  return plan;
}

}  // namespace

std::vector<std::string> shipped_experiments() {
  std::vector<std::string> names;
  for (const auto& [name, text] : shipped_texts()) names.push_back(name);
  return names;
}

Plan read_plan(const std::string& experiment, const ExperimentOptions& options) {
  const std::map<std::string, std::string> shipped = shipped_texts();
  std::error_code ignored;
  const bool is_file = fs::is_regular_file(experiment, ignored) || experiment.ends_with(".toml");
  if (!is_file && !shipped.contains(experiment)) {
    fail<UsageError>("'{}' is neither a file nor a shipped experiment; {}", experiment,
                     suggest(experiment, shipped_experiments()));
  }
  const toml::table root =
      parse_toml(is_file ? read_file(experiment) : shipped.at(experiment), experiment);
  Plan plan = read(TomlEntry(root, "experiment"), fs::path(experiment).parent_path(), options);

  if (!options.seeds.empty()) plan.seeds = options.seeds;
  if (plan.seeds.empty()) plan.seeds = {0};
  std::ranges::sort(plan.seeds);
  plan.seeds.erase(std::ranges::unique(plan.seeds).begin(), plan.seeds.end());
  for (Variant& variant : plan.variants) {
    if (options.budget) variant.options.budget = options.budget;
  }
  return plan;
}

}  // namespace reverie
