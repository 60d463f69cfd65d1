#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <ctime>

#include "core/fail.hpp"
#include "data/image_list.hpp"
#include "experiment/run_report.hpp"
#include "experiment/scoring.hpp"
#include "methods/recipe.hpp"
#include "methods/registry.hpp"
#include "reverie/cluster.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t kMappedTasks = 2;  // As in the EWGN paper's Figure 4.

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Run {
  const StreamSpec* stream;
  std::shared_ptr<const std::vector<StreamTask>> tasks;
  LearnerOptions options;
  OutsideFactory outside;
  RunRecord record;

  bool finished() const { return record.tasks.size() == tasks->size(); }
  Position position() const {
    return {*tasks, record.tasks.size(), stream->scenario == Scenario::task_labelled};
  }

  fs::path model_after(std::size_t count) const {
    return record.file(count == tasks->size() ? ".reverie" : fmt::format(".task{}.reverie", count));
  }
};

/// Text that differs whenever the tasks' images do, as far as their names and classes show.
std::string fingerprint(const StreamSpec& stream, const std::vector<StreamTask>& tasks) {
  XXH64_hash_t hash = 0;
  for (const StreamTask& task : tasks) {
    for (const Dataset& images : {task.train, task.test}) {
      const ImageList& list = images.images();
      for (const ImageList::Item& item : list.items) {
        const std::string text =
            list.class_names[item.label] + fs::path(list.name(item)).filename().string();
        hash = XXH64(text.data(), text.size(), hash);
      }
      hash += images.size();
    }
  }
  return fmt::format("{} {}", static_cast<int>(stream.scenario), hash);
}

/// A readable name, and a hash of all that decides the result: a changed run is a new run.
std::string file_stem(const RunRecord& record, const std::string& data, const Runtime& runtime) {
  const ModelInfo& model = record.model;
  const std::string identity = fmt::format("{} {} {} {} {} {}", record.stream, record.variant, data,
                                           model.method, model.settings, runtime.precision);
  std::string name = fmt::format("{:.40}-{:.60}-{}", record.stream, record.variant, record.seed);
  std::ranges::replace_if(
      name, [](unsigned char letter) { return letter > 0x7f || std::isalnum(letter) == 0; }, '-');
  return fmt::format("{}-{:08x}", name, XXH32(identity.data(), identity.size(), 0));
}

/// Seed by seed, so that every variant has been timed, and has a result, as early as can be.
std::vector<Run> list_runs(const Plan& plan, const fs::path& out, const Runtime& runtime) {
  StreamMaker maker(runtime);
  std::vector<Run> runs;
  for (const std::uint64_t seed : plan.seeds) {
    for (const StreamSpec& stream : plan.streams) {
      const auto tasks = std::make_shared<const std::vector<StreamTask>>(maker.tasks(stream, seed));
      const std::string data = fingerprint(stream, *tasks);
      for (const auto& [name, given, streams, outside] : plan.variants) {
        if (!streams.empty() && std::ranges::find(streams, stream.name) == streams.end()) continue;
        LearnerOptions options = given;
        options.seed = seed;
        if (!outside) {
          const ModelInfo asked = Learner(options, runtime).info();
          const Recipe recipe = choose_recipe({asked.method, given.settings}, tasks->at(0).train);
          options.method = recipe.method;
          options.settings = recipe.settings;
        }
        if (stream.scenario == Scenario::task_labelled &&
            Learner(options, runtime).info().settings.contains("classifier.softmax")) {
          options.settings.emplace("classifier.softmax", "task");
        }
        RunRecord record{stream.name, name,
                         seed,        outside ? ModelInfo() : Learner(options, runtime).info(),
                         {},          {}};
        record.stem = out / "runs" / file_stem(record, data, runtime);
        if (!outside) record.tasks = load_tasks(record.file(".json"));
        runs.push_back({&stream, tasks, options, outside, record});
      }
    }
  }
  return runs;
}

/// From the time that each variant's tasks have taken so far, or else that of all tasks.
std::optional<double> seconds_left(const std::vector<Run>& runs) {
  struct Tally {
    double seconds = 0;
    double done = 0;
    double left = 0;
  };
  std::map<std::string, Tally> variants;
  Tally all;
  for (const Run& run : runs) {
    for (Tally* tally : {&variants[run.record.variant], &all}) {
      for (const TaskRecord& task : run.record.tasks) {
        tally->seconds += task.seconds + task.scoring_seconds;
      }
      tally->done += static_cast<double>(run.record.tasks.size());
      tally->left += static_cast<double>(run.tasks->size() - run.record.tasks.size());
    }
  }
  if (all.done == 0) return std::nullopt;
  double seconds = 0;
  for (const auto& [name, own] : variants) {
    seconds += own.left * (own.done > 0 ? own.seconds / own.done : all.seconds / all.done);
  }
  return seconds;
}

/// Times `learn`, which gets the next task's images, and adds what `score` then finds to the
/// record.
void do_task(Run& run, const std::function<void(const Dataset&)>& learn,
             const std::function<TaskRecord()>& score) {
  const Clock::time_point start = Clock::now();
  const std::clock_t processor_start = std::clock();
  learn((*run.tasks)[run.record.tasks.size()].train);
  const double processor_seconds =
      static_cast<double>(std::clock() - processor_start) / CLOCKS_PER_SEC;
  const double seconds = seconds_since(start);
  TaskRecord& task = run.record.tasks.emplace_back(score());
  task.seconds = seconds;
  task.processor_seconds = processor_seconds;
  task.scoring_seconds = seconds_since(start) - seconds;
}

void finish_outside(Run& run, const std::function<void()>& announce) {
  const std::shared_ptr<OutsideLearner> learner = run.outside(run.record.seed);
  while (!run.finished()) {
    announce();
    do_task(
        run, [&](const Dataset& images) { learner->learn(images); },
        [&] { return score(*learner, run.position()); });
  }
}

void finish(Run& run, Runtime runtime, const std::function<void()>& announce) {
  const fs::path progress = run.record.file(".json");
  const WriteLock lock(progress);
  std::vector<TaskRecord>& done = run.record.tasks;
  done = load_tasks(progress);
  if (run.finished()) return;
  runtime.metrics_file = run.record.file(".metrics.jsonl");
  runtime.checkpoint_file = run.record.file(".json.checkpoint");
  runtime.warn_of_forgetting = false;  // That is the point.
  Learner learner = done.empty() ? Learner(run.options, runtime)
                                 : Learner::load(run.model_after(done.size()), runtime);
  for (std::size_t task = done.size(); !run.finished(); ++task) {
    announce();
    // Each task's model has its own name, so a kill between two writes leaves a matching pair.
    const fs::path model = run.model_after(task + 1);
    fs::remove(model);
    do_task(
        run, [&](const Dataset& images) { learner.learn(images); },
        [&] {
          learner.save(model);
          TaskRecord record = score(learner, run.position());
          if (task < kMappedTasks) record.weights = map_weights(learner, run.position(), runtime);
          record.bytes = static_cast<int64_t>(fs::file_size(model));
          return record;
        });
    if (run.finished() && method_info(run.record.model.method).keeps_images) fs::remove(model);
    save_tasks(progress, done);
    fs::remove(run.model_after(task));
  }
}

}  // namespace

std::vector<Summary> run_experiment(const std::string& experiment, const fs::path& out,
                                    const ExperimentOptions& options, const Runtime& runtime) {
  const Plan plan = read_plan(experiment, options);
  Runtime alone = runtime;  // Ranks share out whole runs, through the locks.
  alone.cluster = nullptr;
  alone.keep_images = true;
  std::vector<Run> runs = list_runs(plan, out, alone);
  std::error_code error;
  fs::create_directories(out / "runs", error);
  if (error) fail("cannot write '{}': {}", out.string(), error.message());

  for (std::size_t number = 1; Run& run : runs) {
    const RunRecord& record = run.record;
    const std::string name = fmt::format("run {} of {} ({}; {}; seed {})", number++, runs.size(),
                                         record.stream, record.variant, record.seed);
    const auto announce = [&] {
      if (!options.on_task) return;
      options.on_task(
          fmt::format("{}, task {} of {}", name, record.tasks.size() + 1, run.tasks->size()),
          seconds_left(runs));
    };
    try {
      run.outside ? finish_outside(run, announce) : finish(run, alone, announce);
    } catch (const BusyError&) {
      continue;
    } catch (const Error& failure) {
      fail("{}: {}", name, failure.what());
    }
  }
  if (runtime.cluster) {
    runtime.cluster->wait_for_all();
    if (runtime.cluster->rank() > 0) return {};
  }

  std::vector<RunRecord> finished;
  for (Run& run : runs) {
    if (!run.outside) run.record.tasks = load_tasks(run.record.file(".json"));
    if (run.finished()) finished.push_back(run.record);
  }
  if (finished.size() < runs.size() && runtime.on_warning) {
    runtime.on_warning(
        fmt::format("other processes are still on {} runs; the last to finish writes all results",
                    runs.size() - finished.size()));
  }
  std::vector<Summary> summaries = write_results(out, finished);
  write_report(out, experiment, finished, summaries, alone);
  return summaries;
}

}  // namespace reverie
