#include <xxhash.h>

#include <algorithm>
#include <chrono>

#include "core/fail.hpp"
#include "data/image_list.hpp"
#include "experiment/run_record.hpp"
#include "experiment/stream.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kMostTrainImagesScored = 10000;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

struct Run {
  const StreamSpec* stream;
  std::shared_ptr<const std::vector<StreamTask>> tasks;
  LearnerOptions options;
  RunRecord record;
  fs::path stem;  ///< Of its files.

  bool finished() const { return record.tasks.size() == tasks->size(); }
  fs::path file(const std::string& suffix) const { return stem.string() + suffix; }

  fs::path model_after(std::size_t count) const {
    return file(count == tasks->size() ? ".reverie" : fmt::format(".task{}.reverie", count));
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
      for (const auto& [name, given, streams] : plan.variants) {
        if (!streams.empty() && std::ranges::find(streams, stream.name) == streams.end()) continue;
        LearnerOptions options = given;
        options.seed = seed;
        if (stream.scenario == Scenario::task_labelled &&
            Learner(options).info().settings.contains("classifier.softmax")) {
          options.settings.emplace("classifier.softmax", "task");
        }
        const RunRecord record{stream.name, name, seed, Learner(options, runtime).info(), {}};
        runs.push_back(
            {&stream, tasks, options, record, out / "runs" / file_stem(record, data, runtime)});
        runs.back().record.tasks = load_tasks(runs.back().file(".json"));
      }
    }
  }
  return runs;
}

/// Scores the learner on every task, when it has learned task `current`.
TaskRecord score(const Learner& learner, const Run& run, std::size_t current) {
  const std::vector<ClassCount> known = learner.info().classes;
  const auto evaluate = [&](const Dataset& images, const StreamTask& task) {
    std::vector<std::string> among;
    for (const ClassCount& each : task.train.classes()) {
      if (std::ranges::find(known, each.name, &ClassCount::name) != known.end()) {
        among.push_back(each.name);
      }
    }
    if (among.empty()) return Evaluation();
    if (run.stream->scenario != Scenario::task_labelled) among.clear();
    return learner.evaluate(images, among);
  };
  const std::vector<StreamTask>& tasks = *run.tasks;
  TaskRecord record;
  record.train_accuracy =
      evaluate(thinned(tasks[current].train, kMostTrainImagesScored), tasks[current]).accuracy;
  for (std::size_t task = 0; task < tasks.size(); ++task) {
    const Evaluation result = evaluate(tasks[task].test, tasks[task]);
    record.accuracies.push_back(result.accuracy);
    if (task > current) continue;
    for (const ClassScore& each : result.per_class) {
      record.images[each.name] += each.images;
      record.correct[each.name] += each.correct;
    }
  }
  return record;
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

void finish(Run& run, const Runtime& runtime, const std::function<void()>& announce) {
  const WriteLock lock(run.file(".json"));
  std::vector<TaskRecord>& done = run.record.tasks;
  done = load_tasks(run.file(".json"));
  if (run.finished()) return;
  Learner learner = done.empty() ? Learner(run.options, runtime)
                                 : Learner::load(run.model_after(done.size()), runtime);
  for (std::size_t task = done.size(); !run.finished(); ++task) {
    announce();
    const Clock::time_point start = Clock::now();
    learner.learn((*run.tasks)[task].train);
    const double seconds = seconds_since(start);
    // Each task's model has its own name, so a kill between these writes leaves a matching pair.
    learner.save(run.model_after(task + 1));
    done.push_back(score(learner, run, task));
    done.back().seconds = seconds;
    done.back().scoring_seconds = seconds_since(start) - seconds;
    done.back().bytes = static_cast<int64_t>(fs::file_size(run.model_after(task + 1)));
    save_tasks(run.file(".json"), done);
    fs::remove(run.model_after(task));
  }
}

}  // namespace

std::vector<Summary> run_experiment(const std::string& experiment, const fs::path& out,
                                    const ExperimentOptions& options, const Runtime& runtime) {
  const Plan plan = read_plan(experiment, options);
  std::vector<Run> runs = list_runs(plan, out, runtime);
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
      finish(run, runtime, announce);
    } catch (const BusyError&) {
      continue;
    } catch (const Error& failure) {
      fail("{}: {}", name, failure.what());
    }
  }

  std::vector<RunRecord> finished;
  for (Run& run : runs) {
    run.record.tasks = load_tasks(run.file(".json"));
    if (run.finished()) finished.push_back(run.record);
  }
  if (finished.size() < runs.size() && runtime.on_warning) {
    runtime.on_warning(
        fmt::format("other processes are still on {} runs; the last to finish writes all results",
                    runs.size() - finished.size()));
  }
  return write_results(out, finished);
}

}  // namespace reverie
