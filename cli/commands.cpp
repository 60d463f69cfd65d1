#include "commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie::cli {
namespace {

/// With the options given: for a trained model, `--backbone` says where its weights are now.
Learner load(const Arguments& arguments) {
  Learner learner = Learner::load(arguments.model, arguments.runtime);
  if (!arguments.options.settings.empty()) learner.configure(arguments.options);
  return learner;
}

Learner learner_to_extend(const Arguments& arguments) {
  const bool borrows = !arguments.features_from.empty();
  if (!std::filesystem::exists(arguments.model)) {
    return borrows ? Learner::load(arguments.features_from, arguments.runtime).without_classes()
                   : Learner({}, arguments.runtime);
  }
  if (borrows) {
    fail<UsageError>("--features-from is for a new model, and '{}' exists", arguments.model);
  }
  return Learner::load(arguments.model, arguments.runtime);
}

Dataset open_data(const Arguments& arguments, const std::string& part) {
  std::vector<Dataset> parts;
  parts.reserve(arguments.data.size());
  for (const std::string& source : arguments.data) {
    parts.push_back(Dataset::open(source, arguments.runtime, part));
  }
  const Dataset all = Dataset::join(parts);
  return (arguments.classes ? all.select(*arguments.classes) : all).with_prefix(arguments.prefix);
}

Json to_json(const std::vector<ClassCount>& classes) {
  Json list = Json::array();
  for (const auto& [name, images] : classes) list.push_back({{"name", name}, {"images", images}});
  return list;
}

Json to_json(const std::vector<LearnedClass>& classes) {
  Json list = Json::array();
  for (const LearnedClass& each : classes) {
    list.push_back(
        {{"name", each.name},
         {"images", each.images},
         {"held_out", each.held_out},
         {"estimated_accuracy", estimate_of(each)},
         {"collides_with", each.collides_with.empty() ? Json() : Json(each.collides_with)}});
  }
  return list;
}

Json to_json(const Prediction& prediction) {
  Json row = {{"input", prediction.input},
              {"label", nullptr},
              {"confidence", nullptr},
              {"top", Json::array()}};
  for (const auto& [label, confidence] : prediction.top) {
    row["top"].push_back({{"label", label}, {"confidence", confidence}});
  }
  if (prediction.top.empty()) {
    row["error"] = prediction.error;
  } else {
    row.update(Json(row["top"][0]));
  }
  if (prediction.unknown) row["unknown"] = *prediction.unknown;
  return row;
}

Json to_json(const Evaluation& result) {
  Json per_class = Json::object();
  for (const ClassScore& score : result.per_class) {
    per_class[score.name] = {{"images", score.images},
                             {"correct", score.correct},
                             {"accuracy", score.accuracy()},
                             {"known", score.known}};
  }
  return {{"images", result.images},
          {"accuracy", result.accuracy},
          {"balanced_accuracy", result.balanced_accuracy},
          {"calibration_error", result.calibration_error},
          {"per_class", per_class},
          {"labels", result.labels},
          {"confusion", result.confusion}};
}

Json to_json(const ModelInfo& model) {
  Json tasks = Json::array();
  for (const TaskInfo& task : model.tasks) tasks.push_back({{"classes", to_json(task.classes)}});
  Json parts = Json::object();
  for (const auto& [name, bytes] : model.parts) parts[name] = bytes;
  const auto [height, width, channels] = model.input;
  return {{"method", model.method},
          {"budget", model.budget},
          {"seed", model.seed},
          {"input", {{"height", height}, {"width", width}, {"channels", channels}}},
          {"classes", to_json(model.classes)},
          {"tasks", tasks},
          {"bytes", parts},
          {"settings", model.settings}};
}

}  // namespace

Json estimate_of(const LearnedClass& learned) {
  if (learned.held_out == 0) return nullptr;
  return static_cast<double>(learned.correct) / static_cast<double>(learned.held_out);
}

int learn(const Arguments& arguments, Console& console) {
  const auto start = std::chrono::steady_clock::now();
  const WriteLock lock(arguments.model);
  Learner learner = learner_to_extend(arguments);
  learner.configure(arguments.options);
  const TaskInfo task = learner.learn(open_data(arguments, "train"));
  if (!task.classes.empty()) learner.save(arguments.model);

  const ModelInfo model = learner.info();
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  const std::string backbone =
      model.settings.contains("backbone") ? model.settings.at("backbone") : "none";
  console.clear();
  if (arguments.format == Format::json) {
    print_json({{"method", model.method},
                {"backbone", backbone},
                {"task", model.tasks.size()},
                {"classes", to_json(task.classes)},
                {"seconds", taken.count()}});
    return 0;
  }
  if (task.classes.empty()) return 0;
  Table table(arguments.format, {"class", "images", "held_out", "estimated_accuracy"});
  for (const LearnedClass& each : task.classes) {
    table.add({each.name, each.images, each.held_out, estimate_of(each)});
  }
  table.flush();
  if (arguments.format == Format::table) {
    fmt::print("Learned task {} in {} with {} (backbone {}). Classes in the model: {}.\n",
               model.tasks.size(), duration_text(taken.count()), model.method, printable(backbone),
               model.classes.size());
  }
  return 0;
}

int predict(const Arguments& arguments, Console& console) {
  const Learner learner = load(arguments);
  if (arguments.unknown && learner.info().method != "analytic") {
    fail<UsageError>("--unknown needs an analytic model, and this one is {}",
                     learner.info().method);
  }
  int status = 0;
  const auto report = [&](const std::string& error) {
    console.say("error: " + error);
    status = 1;
  };
  std::vector<Dataset> inputs;
  for (const std::string& source : arguments.data) {
    try {
      inputs.push_back(Dataset::open(source, arguments.runtime, "test"));
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      report(error.what());
    }
  }
  if (inputs.empty()) return status;

  Table table(arguments.format, {"input", "label", "confidence"});
  learner.predict(Dataset::join(inputs), arguments.top, [&](const Prediction& prediction) {
    console.clear();
    if (!prediction.error.empty()) report(prediction.error);
    const bool unknown = arguments.unknown && prediction.unknown.value_or(false);
    if (arguments.format == Format::json) {
      Json row = to_json(prediction);
      if (unknown) row.update({{"label", "unknown"}, {"confidence", nullptr}});
      return print_json(row);
    }
    if (unknown) return table.add({prediction.input, "unknown", nullptr});
    for (const auto& [label, confidence] : prediction.top) {
      table.add({prediction.input, label, confidence});
    }
  });
  if (arguments.format != Format::json) table.flush();
  return status;
}

int evaluate(const Arguments& arguments, Console& console) {
  const Learner learner = load(arguments);
  const Evaluation result = learner.evaluate(open_data(arguments, "test"));
  std::vector<std::string> unknown;
  for (const ClassScore& score : result.per_class) {
    if (!score.known) unknown.push_back(fmt::format("'{}' ({})", score.name, score.images));
  }
  if (!unknown.empty()) {
    console.say(
        fmt::format("warning: images of classes that the model does not know count as wrong: {}",
                    fmt::join(unknown, ", ")));
  }
  if (arguments.format == Format::json) {
    print_json(to_json(result));
    return 0;
  }
  Table table(arguments.format, {"class", "images", "accuracy"});
  for (const ClassScore& score : result.per_class) {
    table.add({score.name, score.images, score.accuracy()});
  }
  table.add({"accuracy (mean over images)", result.images, result.accuracy});
  table.add({"balanced accuracy (mean over classes)", result.images, result.balanced_accuracy});
  table.flush();
  return 0;
}

int info(const Arguments& arguments, Console& /*console*/) {
  const ModelInfo model = Learner::load(arguments.model).info();
  if (arguments.format == Format::json) {
    print_json(to_json(model));
    return 0;
  }
  const auto [height, width, channels] = model.input;
  Table table(arguments.format, {"section", "name", "value"});
  table.add({"model", "method", model.method});
  table.add({"model", "budget", model.budget});
  table.add({"model", "seed", model.seed});
  table.add({"model", "input", fmt::format("{} x {} x {}", height, width, channels)});
  for (const auto& [name, images] : model.classes) table.add({"class images", name, images});
  for (std::size_t i = 0; i < model.tasks.size(); ++i) {
    for (const LearnedClass& each : model.tasks[i].classes) {
      table.add({fmt::format("task {} images", i + 1), each.name, each.images});
      if (each.held_out > 0) {
        table.add({fmt::format("task {} estimate", i + 1), each.name, estimate_of(each)});
      }
    }
  }
  for (const auto& [name, bytes] : model.parts) table.add({"stored bytes", name, bytes});
  for (const auto& [name, value] : model.settings) table.add({"setting", name, value});
  table.flush();
  return 0;
}

int dream(const Arguments& arguments, Console& /*console*/) {
  Learner::load(arguments.model, arguments.runtime)
      .dream(arguments.out, arguments.per_class, arguments.options.seed.value_or(0));
  return 0;
}

int list_methods(const Arguments& arguments, Console& /*console*/) {
  Json rows = Json::array();
  if (arguments.options.method) {
    for (const OptionInfo& option :
         method_options(*arguments.options.method, arguments.options.budget.value_or("standard"))) {
      const std::string help = option.help + (option.fixed ? " Fixed after the first task." : "");
      rows.push_back({{"option", option.name},
                      {"default", option.value},
                      {"help", help},
                      {"range", option.range}});
    }
  } else {
    for (const auto& [name, summary] : methods()) {
      rows.push_back({{"method", name}, {"summary", summary}});
    }
  }
  print_records(arguments.format, rows);
  return 0;
}

}  // namespace reverie::cli
