// Reverie's side of speed.py: reverie_case CASE FOLDER. Each line of input asks for a timed round.
// The cases `prepare` and `backbone` write the models and checks, and name DINOv2's weights file.

#include <chrono>
#include <iostream>

#include "core/fail.hpp"
#include "core/process.hpp"
#include "encoders/hub.hpp"
#include "gradient_checks.hpp"
#include "learner/model.hpp"
#include "noise.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kStepsPerReport = 10;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// Prints the last round's time, and waits to be asked for the next.
Clock::time_point next_round(std::optional<double> milliseconds) {
  if (milliseconds) std::cout << *milliseconds << '\n' << std::flush;
  if (std::string line; !std::getline(std::cin, line)) std::quick_exit(0);
  return Clock::now();
}

void time_calls(const std::function<void()>& work) {
  for (Clock::time_point start = next_round({});;) {
    int calls = 0;
    for (; calls == 0 || milliseconds_since(start) < 500; ++calls) work();
    start = next_round(milliseconds_since(start) / calls);
  }
}

/// Times the steps of one phase of `learn` itself. With no `model` it is a new one of `dfgr-plus`.
/// `beside` is more work for every ten steps.
void time_steps(
    const fs::path& model, const Settings& settings, const Dataset& task, const std::string& phase,
    const std::function<void()>& beside = [] {}) {
  std::optional<Clock::time_point> start;
  int steps = 0;
  Runtime runtime;
  runtime.on_progress = [&](const Progress& progress) {
    if (progress.phase != phase) return;
    if (!start) {
      start = next_round({});
      return;
    }
    beside();
    steps += kStepsPerReport;
    const double taken = milliseconds_since(*start);
    if (taken >= 500) start = next_round(taken / std::exchange(steps, 0));
  };
  Learner learner =
      model.empty() ? Learner({.method = "dfgr-plus"}, runtime) : Learner::load(model, runtime);
  learner.configure({.settings = settings});
  learner.learn(task);
}

void prepare(const fs::path& folder) {
  Learner dfgr({.method = "dfgr",
                .budget = "paper",
                .settings = {{"classifier.steps", "5"},
                             {"classifier.batch", "32"},
                             {"generator.steps", "2"},
                             {"retrain.steps", "1"},
                             {"retrain.batch", "32"},
                             {"retrain.patience", "0"},
                             {"generator.patience", "0"},
                             {"replay.shared_pass", "true"},
                             {"replay.pool", "64"}}});
  dfgr.learn(noise(60, 0, 6, 32));
  dfgr.save(folder / "dfgr.reverie");
  Learner ewgn({.method = "ewgn",
                .settings = {{"generator.steps", "2"},
                             {"consolidation.images", "32"},
                             {"consolidation.strength", "0.5"}}});
  ewgn.learn(noise(200, 0, 20, 28));
  ewgn.save(folder / "ewgn.reverie");
  write_gradient_checks(folder);
}

void run(const std::string& name, const fs::path& folder) {
  const fs::path dfgr = folder / "dfgr.reverie";
  const std::string endless = "1000000";
  if (name == "prepare") {
    prepare(folder);
  } else if (name == "backbone") {
    const Settings settings = Learner::load(folder / "photos.reverie").info().settings;
    const Runtime runtime;
    std::cout << HubRepository(settings.at("backbone"), settings.at("backbone.revision"), runtime)
                     .file("model.safetensors")
                     .string();
  } else if (name == "generator-step") {
    time_steps(dfgr, {{"generator.steps", endless}, {"generator.batch", "128"}},
               noise(64, 1, 3, 32), "generator");
  } else if (name == "replay-step") {
    // `learn` generates its replay ahead and reuses it. Here every replayed image is paid for.
    const Learner drawer = Learner::load(dfgr);
    time_steps(dfgr, {{"retrain.steps", endless}}, noise(600, 6, 6, 32), "classifier", [&] {
      drawer.trained().method->dream(((32 * kStepsPerReport) + 5) / 6, Random(0), Engine());
    });
  } else if (name == "ewgn-step") {
    time_steps(folder / "ewgn.reverie", {{"generator.steps", endless}}, noise(600, 1, 19, 28),
               "generator");
  } else if (name == "scratch-step") {
    time_steps({}, {{"classifier.steps", endless}}, noise(2000, 0, 10, 32, 3), "classifier");
  } else if (name == "predict-one") {
    time_calls(
        [learner = Learner::load(dfgr), image = noise(1, 0, 1, 32)] { learner.predict(image); });
  } else if (name == "photos" || name == "quick-photos") {
    const fs::path model = folder / (name == "photos" ? "photos.reverie" : "quick.reverie");
    time_calls(
        [&, learner = Learner::load(model)] { learner.predict(Dataset::open(folder / "photos")); });
  } else {
    fail<UsageError>("unknown case '{}'", name);
  }
}

}  // namespace
}  // namespace reverie

int main(int count, char** words) {
  reverie::tune_process();
  if (count != 3) {
    std::cerr << "usage: reverie_case CASE FOLDER\n";
    return 2;
  }
  reverie::run(words[1], words[2]);
}
