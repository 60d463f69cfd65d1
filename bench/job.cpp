// Does one job of interfaces.py through the public headers, and prints its seconds.

#include <chrono>
#include <iostream>
#include <map>

#include "core/process.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

/// The files are in the working folder, under the names that interfaces.py gives them.
void run(const std::string& job) {
  const auto data = [](const char* name) { return Dataset::open(name); };
  const std::map<std::string, std::function<void(const Learner&)>> reading = {
      {"predict", [&](const Learner& model) { model.predict(data("others")); }},
      {"evaluate", [&](const Learner& model) { model.evaluate(data("others")); }},
      {"encode", [&](const Learner& model) { model.encode(data("others")); }},
      {"explain",
       [&](const Learner& model) { model.explain(data("one"), 1, "maps", [](const auto&) {}); }},
      {"audit", [&](const Learner& model) { model.audit(data("first"), data("others")); }},
      {"export", [](const Learner& model) { model.export_onnx("model.onnx"); }},
      {"info", [](const Learner& model) { model.info(); }}};
  const std::map<std::string, std::function<void(Learner&)>> changing = {
      {"learn", [&](Learner& model) { model.learn(data("first"), "first"); }},
      {"learn one", [&](Learner& model) { model.learn(data("one")); }},
      {"tune", [&](Learner& model) { model.tune({.accuracy = 0.5}, data("others")); }},
      {"forget", [](Learner& model) { model.forget({"second"}); }},
      {"merge", [](Learner& model) { model.merge(Learner::load("other.reverie")); }},
      {"classes", [](Learner& model) { model.rename_class("0", "renamed"); }}};
  Learner model = job == "learn" ? Learner({.method = "analytic"}) : Learner::load("model.reverie");
  if (reading.contains(job)) return reading.at(job)(model);
  changing.at(job)(model);
  model.save("new.reverie");
}

}  // namespace
}  // namespace reverie

int main(int count, char** words) {
  reverie::tune_process();
  if (count != 2) {
    std::cerr << "usage: reverie_job JOB\n";
    return 2;
  }
  const auto start = std::chrono::steady_clock::now();
  reverie::run(words[1]);
  std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
