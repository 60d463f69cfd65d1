#include <fmt/format.h>

#include <algorithm>

#include "commands.hpp"
#include "core/fail.hpp"

namespace reverie::cli {
namespace {

void print_classes(const ModelInfo& model, Format format) {
  print_records(format, classes_of(model, "class"));
}

}  // namespace

bool changes_classes(const Arguments& arguments) {
  return !arguments.rename.empty() || !arguments.join.empty() || !arguments.drop.empty();
}

int classes(const Arguments& arguments, Console& /*console*/) {
  const bool changes = changes_classes(arguments);
  std::optional<WriteLock> lock;
  if (changes) lock.emplace(arguments.model);
  Learner learner = Learner::load(arguments.model, arguments.runtime);
  if (!arguments.rename.empty()) learner.rename_class(arguments.rename[0], arguments.rename[1]);
  if (!arguments.join.empty()) {
    learner.join_classes(arguments.join, arguments.into.value_or(arguments.join[0]));
  }
  if (!arguments.drop.empty()) learner.drop_classes(arguments.drop);
  if (changes) learner.save(arguments.model);
  print_classes(learner.info(), arguments.format);
  return 0;
}

int tune(const Arguments& arguments, Console& console) {
  const Targets& targets = arguments.targets;
  const bool has_targets = arguments.clears_targets || !targets.priors.empty() ||
                           targets.false_alarms || targets.accuracy || targets.least_confidence;
  if (!has_targets && !arguments.data.empty())
    fail<UsageError>("say what to tune on these images: --false-alarms or --accuracy");
  if (!has_targets && arguments.options.settings.empty() && !arguments.options.budget &&
      arguments.options.pixels == PixelOptions())
    fail<UsageError>("tune needs something to change, such as --set name=value; see --help");
  const WriteLock lock(arguments.model);
  Learner learner = Learner::load(arguments.model, arguments.runtime);
  const ModelInfo before = learner.info();
  learner.configure(arguments.options);
  std::optional<Dataset> held_out;
  if (!arguments.data.empty()) held_out = open_data(arguments, arguments.data, "test");
  const Tuning tuning = has_targets ? learner.tune(targets, held_out) : Tuning();
  const ModelInfo model = learner.info();
  if (has_other_options(model, before) || model.operating_point != before.operating_point)
    learner.save(arguments.model);
  console.clear();
  if (!held_out) {
    print_classes(model, arguments.format);
  } else if (arguments.format == Format::json) {
    print_json(to_json(tuning));
  } else {
    print_records(arguments.format, Json::array({to_json(tuning)}));
  }
  return 0;
}

int forget(const Arguments& arguments, Console& /*console*/) {
  const WriteLock lock(arguments.model);
  Learner learner = Learner::load(arguments.model, arguments.runtime);
  const bool exact = learner.forget(arguments.tags).empty();
  learner.save(arguments.model);
  print_classes(learner.info(), arguments.format);
  if (exact && arguments.format == Format::table)
    print_text("The model now answers as one that never saw those images.\n");
  return 0;
}

int undo(const Arguments& arguments, Console& /*console*/) {
  const WriteLock lock(arguments.model);
  Learner::undo(arguments.model);
  print_classes(Learner::load(arguments.model).info(), arguments.format);
  return 0;
}

int merge(const Arguments& arguments, Console& /*console*/) {
  const WriteLock lock(arguments.out);
  const auto is_out = [&](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::equivalent(path, arguments.out, ignored);
  };
  // A forgotten OUT would otherwise put the first model in its place, and lose it.
  if (std::filesystem::exists(arguments.out) && std::ranges::none_of(arguments.data, is_out)) {
    fail("'{}' exists and is not among the models to merge; remove it, or list it too",
         arguments.out);
  }
  Learner merged = Learner::load(arguments.data[0]);
  for (std::size_t i = 1; i < arguments.data.size(); ++i) {
    const Learner other = Learner::load(arguments.data[i]);
    try {
      merged.merge(other);
    } catch (const Error& error) {
      fail("cannot merge '{}': {}", arguments.data[i], error.what());
    }
  }
  merged.save(arguments.out);
  print_classes(merged.info(), arguments.format);
  return 0;
}

}  // namespace reverie::cli
