#include "parser.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/experiment.hpp"
#include "reverie/version.hpp"

namespace reverie::cli {
namespace {

class Parser {
 public:
  Parser(Arguments& arguments, Console& console) : arguments_(arguments), console_(console) {
    app_.set_version_flag("--version", std::string("reverie ") + version());
    app_.require_subcommand(0, 1);
    app_.allow_extras();  // They are refused later, with a suggestion.
    add_learn();
    add_serve();

    CLI::App& predict = add_model_command("predict", cli::predict, "Name the class of each image");
    predict.add_option("INPUT", arguments.data, "Images, folders or any DATA")->required();
    predict.add_option("--top", arguments.top, "Classes to list for each image")
        ->capture_default_str();
    predict.add_flag("--unknown", arguments.unknown,
                     "Answer 'unknown' for an image unlike every class");
    predict.add_option("--explain", arguments.explain,
                       "A folder for heat maps: what decided each answer, and what is unfamiliar");
    add_sources(predict);
    add_backbone(predict);
    add_runtime(predict);
    add_format(predict);

    CLI::App& evaluate =
        add_model_command("evaluate", cli::evaluate, "Score a model on labelled images");
    add_data(evaluate);
    evaluate.add_option("--report", arguments.report, "An HTML file to write, with figures");
    add_backbone(evaluate);
    add_runtime(evaluate);
    add_format(evaluate);

    add_format(add_model_command("info", cli::info, "Show a model's settings, classes and size"));

    CLI::App& dream = add_model_command("dream", cli::dream, "Draw what the generator remembers");
    dream.add_option("--out", arguments.out, "The PNG file to write")->required();
    dream.add_option("--per-class", arguments.per_class, "Images in each row")
        ->capture_default_str();
    add_seed(dream);
    add_runtime(dream);

    add_editing();
    add_feature_commands();

    CLI::App& exported =
        add_model_command("export", export_model,
                          "Write the classifier as ONNX, or as a small model that only predicts");
    exported.add_option("--out", arguments.out, "The .onnx or .reverie file to write")->required();
    exported.add_flag("--int8", arguments.int8, "For ONNX: store each weight in a byte");
    add_backbone(exported);

    CLI::App& audit = add_model_command(
        "audit", cli::audit, "Measure what a model gives away about its training images");
    add_data(audit);
    audit
        .add_option("--held-out", arguments.held_out,
                    "DATA of the same classes that it has not learned")
        ->required();
    audit.add_option("--out", arguments.out, "A PNG file to write, of the nearest pairs");
    add_backbone(audit);
    add_runtime(audit);
    add_format(audit);

    CLI::App& run = add_command("run", cli::run, "Run an experiment, or go on with it");
    run.add_option("EXPERIMENT", arguments.experiment,
                   fmt::format("A TOML file, or one of {}", fmt::join(shipped_experiments(), ", ")))
        ->required();
    run.add_option("--out", arguments.out, "The folder for results")->required();
    run.add_option("--seeds", arguments.seeds, "Replace the file's seeds: 0,1,2")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::NonNegativeNumber);
    run.add_option("--only", arguments.only, "Run only these variants, streams or both: dfgr,lwf")
        ->delimiter(',')
        ->allow_extra_args(false);
    add_text(run, "--budget", arguments.options.budget, "Replace the file's budget");
    add_runtime(run);
    add_format(run);

    CLI::App& methods = add_command("methods", list_methods, "List the methods, or one's options");
    add_text(methods, "METHOD", arguments.options.method, "The method whose options to list");
    add_text(methods, "--budget", arguments.options.budget, "The budget whose defaults to show");
    add_format(methods);
  }

  Command parse(int count, char** words) {
    try {
      app_.parse(count, words);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return nullptr;
    } catch (const CLI::ParseError& error) {
      refuse_extras();
      fail<UsageError>("{}; see --help", error.what());
    }
    refuse_extras();
    if (app_.get_subcommands().empty()) {
      fmt::print(stderr, "{}", app_.help());
      fail<UsageError>("a command is required");
    }
    return commands_.at(app_.get_subcommands()[0]->get_name());
  }

 private:
  CLI::App& add_command(const std::string& name, Command command, const std::string& help) {
    commands_[name] = command;
    return *app_.add_subcommand(name, help);
  }

  CLI::App& add_model_command(const std::string& name, Command command, const std::string& help) {
    CLI::App& added = add_command(name, command, help);
    added.add_option("MODEL", arguments_.model, "The model file")->required();
    return added;
  }

  static void add_text(CLI::App& command, const std::string& name,
                       std::optional<std::string>& field, const std::string& help) {
    command.add_option_function<std::string>(
        name, [&field](const std::string& text) { field = text; }, help);
  }

  void add_learn() {
    CLI::App& learn =
        add_model_command("learn", cli::learn, "Learn one task; create the model if need be");
    LearnerOptions& options = arguments_.options;
    add_data(learn);
    add_text(learn, "--method", options.method, "auto (default), or one from 'reverie methods'");
    add_text(learn, "--budget", options.budget, "quick, standard (default) or paper");
    add_backbone(
        learn, "auto (default), none, a Hugging Face name or a folder; for baselines, mlp or cnn");
    learn.add_option("--metrics", arguments_.runtime.metrics_file,
                     "A file to append the losses to, as JSON lines");
    learn
        .add_option("--checkpoint-every", arguments_.runtime.checkpoint_seconds,
                    "Least seconds between checkpoints")
        ->capture_default_str()
        ->check(CLI::Range(0.0, 1e6));
    learn.add_option("--features-from", arguments_.features_from,
                     "Start a model with another's features, to merge them later");
    add_tags(learn, "Keep what these images add apart, so that 'forget' can take it back")
        ->expected(1)
        ->multi_option_policy(CLI::MultiOptionPolicy::Throw);
    learn.add_option_function<double>(
        "--epsilon",
        [&options](double epsilon) {
          if (epsilon <= 0) fail<UsageError>("--epsilon must be above 0, not {}", epsilon);
          options.settings["privacy.epsilon"] = fmt::format("{}", epsilon);
        },
        "Make the model differentially private; the first task fixes it");
    add_settings(learn);
    add_seed(learn);
    add_runtime(learn);
    add_format(learn);
  }

  void add_serve() {
    CLI::App& serve =
        add_model_command("serve", cli::serve, "Predict and teach, by HTTP or in a browser");
    ServerOptions& server = arguments_.server;
    serve.add_option("--port", server.port, "0 takes a free one")
        ->capture_default_str()
        ->check(CLI::Range(0, 65535));
    serve.add_option("--host", server.host, "The address to listen on")->capture_default_str();
    serve.add_option("--rate", server.most_rate, "Most requests a second")
        ->capture_default_str()
        ->check(CLI::Range(1.0, 1e9));
    add_text(serve, "--method", arguments_.options.method, "As for learn");
    add_text(serve, "--budget", arguments_.options.budget, "As for learn");
    add_backbone(serve, "As for learn");
    add_settings(serve);
    add_runtime(serve);
    add_format(serve);
  }

  void add_tune() {
    CLI::App& tune = add_model_command(
        "tune", cli::tune, "Change a model's settings, or set its thresholds on held-out images");
    add_data(tune)->required(false);
    Targets& targets = arguments_.targets;
    CLI::Option* rate = tune.add_option("--false-alarms", targets.false_alarms,
                                        "The share of false alarms to accept: 0.05");
    tune.add_option("--normal", targets.normal, "The class whose images should raise no alarm")
        ->needs(rate);
    tune.add_option("--alarm", targets.alarm, "Instead: the class that is the alarm")->needs(rate);
    CLI::Option* accuracy =
        tune.add_option("--accuracy", targets.accuracy,
                        "The accuracy to reach, by marking doubtful answers for review: 0.99");
    CLI::Option* least = tune.add_option("--least-confidence", targets.least_confidence,
                                         "Instead: mark the answers below this confidence");
    const auto add_priors = [&targets](const std::vector<std::string>& pairs) {
      for (const std::string& pair : pairs) {
        const std::size_t equals = pair.rfind('=');
        const std::optional<double> share = parse_number<double>(pair.substr(equals + 1));
        if (equals == std::string::npos || !share)
          fail<UsageError>("--prior takes CLASS=SHARE, such as good=0.9, not '{}'", pair);
        targets.priors[pair.substr(0, equals)] = *share;
      }
    };
    CLI::Option* prior = tune.add_option_function<std::vector<std::string>>(
        "--prior", add_priors, "CLASS=SHARE: how common a class will be");
    prior->allow_extra_args(false);
    tune.add_flag("--clear", arguments_.clears_targets, "Remove the thresholds and priors")
        ->excludes(rate, accuracy, least, prior);
    add_settings(tune);
    add_text(tune, "--budget", arguments_.options.budget, "For the tasks to come");
    add_backbone(tune);
    add_runtime(tune);
    add_format(tune);
  }

  CLI::Option* add_tags(CLI::App& command, const std::string& help) {
    return command.add_option("--tag", arguments_.tags, help)
        ->allow_extra_args(false)
        ->check([](const std::string& tag) { return tag.empty() ? "a tag cannot be empty" : ""; });
  }

  void add_settings(CLI::App& command) {
    Settings& settings = arguments_.options.settings;
    command.add_flag_callback(
        "--embed-backbone", [&settings] { settings["backbone.embed"] = "true"; },
        "Store the backbone's weights in the model");
    add_set(command);
  }

  void add_set(CLI::App& command) {
    Settings& settings = arguments_.options.settings;
    const auto set = [&settings](const std::vector<std::string>& pairs) {
      for (const std::string& pair : pairs) {
        const std::size_t equals = pair.find('=');
        if (equals == std::string::npos) fail<UsageError>("--set takes name=value, not '{}'", pair);
        settings[pair.substr(0, equals)] = pair.substr(equals + 1);
      }
    };
    command
        .add_option_function<std::vector<std::string>>(
            "--set", set, "name=value; 'reverie methods METHOD' lists the names")
        ->allow_extra_args(false);
  }

  void add_backbone(CLI::App& command, const std::string& help =
                                           "The folder of the model's backbone, if it has moved") {
    command.add_option_function<std::string>(
        "--backbone",
        [&settings = arguments_.options.settings](const std::string& name) {
          settings["backbone"] = name;
        },
        help);
  }

  void add_editing() {
    CLI::App& classes =
        add_model_command("classes", cli::classes, "List, rename, join or drop a model's classes");
    CLI::Option* rename = classes.add_option("--rename", arguments_.rename, "OLD NEW")->expected(2);
    CLI::Option* join =
        classes.add_option("--join", arguments_.join, "Classes to make one, named as the first")
            ->expected(2, -1)
            ->excludes(rename);
    add_text(classes, "--into", arguments_.into, "Another name for the joined class");
    classes.get_option("--into")->needs(join);
    classes.add_option("--drop", arguments_.drop, "Classes to remove")
        ->excludes(rename)
        ->excludes(join);
    add_format(classes);

    add_tune();

    CLI::App& forget =
        add_model_command("forget", cli::forget, "Erase what was learned under a tag");
    add_tags(forget, "The tag to erase; give it again for several")->required();
    add_format(forget);

    add_format(add_model_command("undo", cli::undo, "Go back to the model before the last change"));

    CLI::App& merge = add_command("merge", cli::merge,
                                  "Join analytic or dfgr-plus models that share their features");
    merge.add_option("OUT", arguments_.out, "The model to write")->required();
    merge.add_option("MODEL", arguments_.data, "Two models or more")->required()->expected(2, -1);
    add_format(merge);
  }

  void add_feature_commands() {
    CLI::App& encode =
        add_command("encode", cli::encode, "Write images' feature vectors to a file");
    add_data(encode);
    encode.add_option("--out", arguments_.out, "The .npz file to write")->required();
    encode.add_option("--model", arguments_.model, "Use this model's encoder");
    add_backbone(encode, "A Hugging Face name or a folder (default: as for learn)");

    CLI::App& compare =
        add_command("compare", cli::compare, "Try backbones on a sample of labelled images");
    add_data(compare);
    compare
        .add_option(
            "--backbone", arguments_.comparison.backbones,
            "One to try; give it again for more (default: DINOv2 small and base, ResNet-18)")
        ->allow_extra_args(false);
    compare.add_option("--per-class", arguments_.comparison.per_class, "Most images of a class")
        ->capture_default_str();
    add_format(compare);
    for (CLI::App* command : {&encode, &compare}) {
      add_text(*command, "--budget", arguments_.options.budget, "As for learn");
      add_set(*command);
      add_runtime(*command);
    }
  }

  CLI::Option* add_data(CLI::App& command) {
    CLI::Option* data = command
                            .add_option("DATA", arguments_.data,
                                        "Class folders, an archive, a list, an IDX or .npz file, "
                                        "or a set such as mnist:train")
                            ->required();
    add_text(command, "--label", arguments_.label, "The class of all the images");
    DataOptions& options = arguments_.data_options;
    command
        .add_option("--label-column", options.label_column,
                    "A list's column of classes, by header or number")
        ->excludes("--label");
    command
        .add_option("--class-pattern", options.class_pattern,
                    "A regular expression whose group finds the class in a path")
        ->excludes("--label");
    add_sources(command);
    add_text(command, "--classes", arguments_.classes,
             "Which classes, and what share of each: 3,4:0.6,9:0.3");
    command.add_option("--prefix", arguments_.prefix, "Text to put before each class name");
    command.add_flag("--skip-unreadable", arguments_.runtime.skip_unreadable,
                     "Leave out damaged images instead of stopping");
    return data;
  }

  void add_sources(CLI::App& command) {
    DataOptions& options = arguments_.data_options;
    command.add_option("--path-column", options.path_column,
                       "A list's column of images, by header or number");
    command.add_option("--images", options.image_folder, "The folder of a list's images");
    add_pixels(command);
  }

  void add_pixels(CLI::App& command) {
    PixelOptions& pixels = arguments_.options.pixels;
    command
        .add_option_function<std::pair<double, double>>(
            "--range",
            [&pixels](const auto& ends) { pixels.range = SampleRange{ends.first, ends.second}; },
            "For samples other than bytes (default: measured)")
        ->delimiter(':')
        ->type_name("BLACK:WHITE");
    command
        .add_option("--bands", pixels.bands, "The band to read as grey, or three as colours: 4,1,2")
        ->delimiter(',')
        ->allow_extra_args(false);
    command.add_option("--pages", pixels.pages, "The page of a TIFF to read, or three as colours")
        ->delimiter(',')
        ->allow_extra_args(false);
  }

  void add_seed(CLI::App& command) {
    const auto set = [&seed = arguments_.options.seed](const std::string& text) {
      seed = parse_number<std::uint64_t>(text);
      if (!seed) fail<UsageError>("--seed takes a whole number from 0, not '{}'", text);
    };
    command.add_option_function<std::string>("--seed", set, "Seed of all randomness (default 0)")
        ->type_name("INT");
  }

  void add_runtime(CLI::App& command) {
    Runtime& runtime = arguments_.runtime;
    command.add_option("--device", runtime.device, "cpu (default), cuda or cuda:N");
    command.add_option("--threads", runtime.threads, "Threads to use (default: all cores)");
    command.add_option("--precision", runtime.precision, "auto (default), fp32, bf16 or int8");
    command.add_flag_callback(
        "--no-fusion", [&runtime] { runtime.fused = false; }, "Use plain LibTorch operations only");
    command.add_flag("--quiet", console_.quiet, "Show no progress");
  }

  void add_format(CLI::App& command) {
    const auto set = [&format = arguments_.format](const std::string& name) {
      const std::vector<std::string> names = {"table", "json", "csv"};
      const auto found = std::ranges::find(names, name);
      if (found == names.end()) {
        fail<UsageError>("unknown format '{}'; {}", name, suggest(name, names));
      }
      format = static_cast<Format>(found - names.begin());
    };
    command.add_option_function<std::string>("--format", set, "table (default), json or csv");
  }

  void refuse_extras() const {
    std::vector<std::string> extras = app_.remaining(/*recurse=*/true);
    std::erase(extras, "--");
    if (extras.empty()) return;
    const std::string word = extras[0].substr(0, extras[0].find('='));
    std::vector<std::string> names;
    if (app_.get_subcommands().empty()) {
      for (const auto& [name, command] : commands_) names.push_back(name);
      fail<UsageError>("unknown command '{}'; {}", word, suggest(word, names));
    }
    if (!word.starts_with('-')) fail<UsageError>("unexpected argument '{}'; see --help", extras[0]);
    const CLI::App& command = *app_.get_subcommands()[0];
    for (const CLI::Option* option : command.get_options()) {
      if (option->nonpositional()) names.push_back(option->get_name());
    }
    fail<UsageError>("unknown option '{}'; {}", word, suggest(word, names));
  }

  Arguments& arguments_;
  Console& console_;
  CLI::App app_{"Learns new image classes without keeping the old images.", "reverie"};
  std::map<std::string, Command> commands_;
};

}  // namespace

Command parse(int count, char** words, Arguments& arguments, Console& console) {
  return Parser(arguments, console).parse(count, words);
}

}  // namespace reverie::cli
