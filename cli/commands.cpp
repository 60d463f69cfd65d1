#include "commands.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <chrono>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/cluster.hpp"
#include "store/checkpoint.hpp"
#include "store/files.hpp"

namespace reverie::cli {
namespace {

fs::path checkpoint_of(const std::string& model) {
  return beside(model, kCheckpointEnding);
}

Learner learner_to_extend(const Arguments& arguments) {
  const bool borrows = !arguments.features_from.empty();
  Runtime runtime = arguments.runtime;
  runtime.checkpoint_file = checkpoint_of(arguments.model);
  if (!std::filesystem::exists(arguments.model)) {
    return borrows ? Learner::load(arguments.features_from, runtime).without_classes()
                   : Learner({}, runtime);
  }
  if (borrows) {
    fail<UsageError>("--features-from is for a new model, and '{}' exists", arguments.model);
  }
  return Learner::load(arguments.model, runtime);
}

std::string privacy_text(const PrivacySpent& spent) {
  std::string text = fmt::format("epsilon {} at delta {} for an image that was given once",
                                 spent.epsilon, spent.delta);
  if (spent.tasks > 1)
    text += fmt::format(", and {:.3g} for one given in all {} tasks", spent.epsilon_if_repeated,
                        spent.tasks);
  return text;
}

void print_task(const TaskInfo& task, const ModelInfo& model, double seconds, Format format) {
  const Json result = to_json(task, model, seconds);
  if (format == Format::json) return print_json(result);
  if (!task.classes.empty()) {
    const std::vector<Json> columns = {"images",       "held_out",      "estimated_accuracy",
                                       "estimate_low", "estimate_high", "estimate_images"};
    std::vector<Json> row = {"class"};
    row.insert(row.end(), columns.begin(), columns.end());
    Table table(format, row);
    for (const Json& each : result["classes"]) {
      row = {each["name"]};
      for (const Json& column : columns) row.push_back(each[column.get<std::string>()]);
      table.add(row);
    }
    table.flush();
  }
  if (format != Format::table) return;
  if (!task.classes.empty()) {
    print_text(
        fmt::format("Learned task {} in {} with {} (backbone {}). Classes in the model: {}.\n",
                    model.tasks.size(), duration_text(seconds), model.method,
                    printable(result["backbone"].get<std::string>()), model.classes.size()));
  }
  if (model.privacy)
    print_text(fmt::format("Counts are noisy. Privacy: {}.\n", privacy_text(*model.privacy)));
  if (task.corrected > 0)
    print_text(fmt::format(
        "Images that were given more weight, and are now answered rightly: {}.\n", task.corrected));
}

}  // namespace

Learner load(const Arguments& arguments) {
  Learner learner = Learner::load(arguments.model, arguments.runtime);
  if (!arguments.options.settings.empty() || arguments.options.pixels != PixelOptions())
    learner.configure(arguments.options);
  return learner;
}

Dataset open_data(const Arguments& arguments, const std::vector<std::string>& sources,
                  const std::string& part) {
  std::vector<Dataset> parts;
  parts.reserve(sources.size());
  for (const std::string& source : sources) {
    parts.push_back(Dataset::open(source, arguments.runtime, part, arguments.data_options));
  }
  Dataset all = Dataset::join(parts);
  if (arguments.label) all = all.with_label(*arguments.label);
  return (arguments.classes ? all.select(*arguments.classes) : all).with_prefix(arguments.prefix);
}

bool has_other_options(const ModelInfo& model, const ModelInfo& before) {
  return model.settings != before.settings || model.budget != before.budget ||
         model.seed != before.seed || model.pixels != before.pixels;
}

int learn(const Arguments& arguments, Console& console) {
  const auto start = std::chrono::steady_clock::now();
  Cluster* const cluster = arguments.runtime.cluster.get();
  const bool writes = cluster == nullptr || cluster->rank() == 0;
  std::optional<WriteLock> lock;
  if (writes) lock.emplace(arguments.model);
  if (cluster != nullptr) cluster->wait_for_all();
  if (!arguments.runtime.metrics_file.empty()) {
    std::error_code ignored;
    const fs::path metrics =
        fs::weakly_canonical(fs::absolute(arguments.runtime.metrics_file), ignored);
    for (const char* ending : {"", kPreviousEnding, kCheckpointEnding, kSeenEnding}) {
      if (metrics == beside(arguments.model, ending))
        fail<UsageError>("--metrics names a file of the model; choose another");
    }
  }
  Learner learner = learner_to_extend(arguments);
  const ModelInfo before = learner.info();
  learner.configure(arguments.options);
  const TaskInfo task = learner.learn(open_data(arguments, arguments.data, "train"),
                                      arguments.tags.empty() ? "" : arguments.tags[0]);
  if (cluster != nullptr) cluster->wait_for_all();  // A rank that has died must fail the job.
  if (!writes) return 0;
  const ModelInfo model = learner.info();
  const bool reconfigured = has_other_options(model, before);
  if (task.classes.empty() && reconfigured) console.say("the new settings are saved");
  if (task.classes.empty() && task.corrected == 0 && !reconfigured) {
    remove_checkpoint(checkpoint_of(arguments.model));
  } else {
    learner.save(arguments.model);
  }
  if (cluster != nullptr) {
    console.say(fmt::format("{} ranks each summed {:.1f} MB", cluster->size(),
                            static_cast<double>(cluster->bytes_summed()) / 1e6));
  }

  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  console.clear();
  print_task(task, model, taken.count(), arguments.format);
  return 0;
}

int predict(const Arguments& arguments, Console& console) {
  const Learner learner = load(arguments);
  const ModelInfo model = learner.info();
  if (arguments.unknown && !model.judges_novelty) {
    fail<UsageError>("--unknown needs an analytic or dfgr-plus model, and this one is {}",
                     model.method);
  }
  int status = 0;
  const auto report = [&](const std::string& error) {
    console.say("error: " + error);
    status = 1;
  };
  std::vector<Dataset> inputs;
  for (const std::string& source : arguments.data) {
    try {
      inputs.push_back(Dataset::open(source, arguments.runtime, "test", arguments.data_options));
    } catch (const UsageError&) {
      throw;
    } catch (const Error& error) {
      report(error.what());
    }
  }
  if (inputs.empty()) return status;

  std::vector<Json> header = {"input", "label", "confidence"};
  if (model.judges_novelty) header.emplace_back("unknown");
  if (model.operating_point.least_confidence > 0) header.emplace_back("review");
  Table table(arguments.format, header);
  const auto print = [&](const Prediction& prediction) {
    console.clear();
    if (!prediction.error.empty()) report(prediction.error);
    const bool unknown = arguments.unknown && prediction.unknown.value_or(false);
    if (arguments.format == Format::json) {
      Json row = to_json(prediction);
      if (unknown) row.update({{"label", "unknown"}, {"confidence", nullptr}});
      return print_json(row);
    }
    const auto add = [&](const std::string& label, const Json& confidence) {
      std::vector<Json> row = {prediction.input, label, confidence};
      for (const std::optional<bool>& mark : {prediction.unknown, prediction.review}) {
        if (mark) row.emplace_back(*mark);
      }
      table.add(row);
    };
    if (unknown) return add("unknown", nullptr);
    for (const auto& [label, confidence] : prediction.top) add(label, confidence);
  };
  if (arguments.explain.empty()) {
    learner.predict(Dataset::join(inputs), arguments.top, print);
  } else {
    learner.explain(Dataset::join(inputs), arguments.top, arguments.explain, print);
  }
  if (arguments.format != Format::json) table.flush();
  return status;
}

int evaluate(const Arguments& arguments, Console& console) {
  const Learner learner = load(arguments);
  const Dataset images = open_data(arguments, arguments.data, "test");
  if (!arguments.report.empty()) check_output(arguments.report, {".html", ".htm"});
  const Evaluation result = learner.evaluate(images);
  if (!arguments.report.empty()) learner.report(images, result, arguments.report);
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
  if (model.predicts_only) table.add({"model", "use", "only predicts"});
  if (model.privacy) table.add({"model", "privacy", privacy_text(*model.privacy)});
  table.add({"model", "input", fmt::format("{} x {} x {}", height, width, channels)});
  const auto& [range, bands, pages] = model.pixels;
  if (range)
    table.add({"model", "range", fmt::format("from {} to {}", range->black, range->white)});
  if (!bands.empty()) table.add({"model", "bands", fmt::format("{}", fmt::join(bands, ","))});
  if (!pages.empty()) table.add({"model", "pages", fmt::format("{}", fmt::join(pages, ","))});
  for (const auto& [name, images] : model.classes) table.add({"class images", name, images});
  for (const auto& [name, images] : model.classes) {
    if (!model.estimates.contains(name)) continue;
    const Estimate& estimate = model.estimates.at(name);
    table.add({"class estimate", name, estimate.accuracy});
    table.add({"class interval", name,
               fmt::format("{:.2f} to {:.2f}, as from {} images", estimate.low, estimate.high,
                           estimate.images)});
  }
  for (std::size_t i = 0; i < model.tasks.size(); ++i) {
    for (const LearnedClass& each : model.tasks[i].classes) {
      table.add({fmt::format("task {} images", i + 1), each.name, each.images});
    }
  }
  for (const TagInfo& tag : model.tags) {
    table.add({"tag date", tag.name, tag.date});
    table.add({"tag images", tag.name, images_in(tag)});
  }
  const auto& [priors, biases, least_confidence] = model.operating_point;
  for (const auto& [name, share] : priors) table.add({"prior", name, share});
  for (const auto& [name, bias] : biases) table.add({"bias", name, bias});
  if (least_confidence > 0) table.add({"review", "least confidence", least_confidence});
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

int export_model(const Arguments& arguments, Console& /*console*/) {
  const std::string kind = ascii_lower(fs::path(arguments.out).extension().string());
  if (kind != ".onnx" && kind != ".reverie")
    fail<UsageError>("'{}' must end in .onnx or .reverie", arguments.out);
  if (kind != ".onnx" && arguments.int8) fail<UsageError>("--int8 is for an .onnx file");
  const Learner learner = load(arguments);
  kind == ".onnx" ? learner.export_onnx(arguments.out, arguments.int8)
                  : learner.export_predictor(arguments.out);
  return 0;
}

int audit(const Arguments& arguments, Console& console) {
  const Json result = to_json(
      load(arguments).audit(open_data(arguments, arguments.data, "train"),
                            open_data(arguments, arguments.held_out, "test"), arguments.out));
  console.clear();
  if (arguments.format == Format::json) {
    print_json(result);
    return 0;
  }
  Json rows = Json::array();
  for (const auto& each : result.items()) {
    if (each.value().is_object() || (each.key() == "verdict" && arguments.format == Format::table))
      continue;
    const bool rounded = arguments.format == Format::table && each.value().is_number_float();
    rows.push_back({{"measure", each.key()},
                    {"value", rounded ? Json(fmt::format("{:.3f}", each.value().get<double>()))
                                      : each.value()}});
  }
  print_records(arguments.format, rows);
  if (arguments.format == Format::table)
    print_text(fmt::format("\n{}\n", result["verdict"].get<std::string>()));
  return 0;
}

int list_methods(const Arguments& arguments, Console& /*console*/) {
  Json rows = Json::array();
  if (arguments.options.method) {
    for (const OptionInfo& option :
         method_options(*arguments.options.method, arguments.options.budget.value_or("standard"))) {
      const std::string help = option.help + (option.fixed ? " Fixed after the first task." : "");
      Json row = {{"option", option.name}, {"default", option.value}};
      // A table pads every cell to the longest of its column, so there the help comes last.
      if (arguments.format == Format::table) row["range"] = option.range;
      row["help"] = help;
      row["range"] = option.range;
      rows.push_back(row);
    }
  } else {
    for (const MethodInfo& method : methods()) {
      rows.push_back({{"method", method.name}, {"summary", method.summary}});
    }
  }
  print_records(arguments.format, rows);
  return 0;
}

}  // namespace reverie::cli
