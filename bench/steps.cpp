// Times a training step of each phase of each method, and prediction, through the public API.
// Usage: reverie_bench [DEVICE [METHOD]]. Prints one JSON object per line.

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "core/process.hpp"
#include "noise.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int64_t kSteps = 60;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Milliseconds a step in the second task's phases, and to predict one image and a thousand.
nlohmann::ordered_json measure(const std::string& method, Runtime runtime) {
  Settings settings;
  for (const OptionInfo& option : method_options(method)) {
    if (option.name.ends_with(".steps")) settings[option.name] = std::to_string(kSteps);
  }
  std::map<std::string, std::vector<double>> times;
  Progress last;
  Clock::time_point last_time;
  runtime.on_progress = [&](const Progress& progress) {
    if (progress.loss && progress.phase == last.phase) {
      const auto steps = static_cast<double>(progress.done - last.done);
      times[progress.phase + "_step_ms"].push_back(milliseconds_since(last_time) / steps);
    }
    last = progress;
    last_time = Clock::now();
  };
  Learner learner({.method = method, .settings = settings}, runtime);
  learner.learn(noise(600, 0, 3, 28));
  times.clear();
  learner.learn(noise(600, 3, 3, 28));
  for (const int64_t count : {1, 1000}) {
    const Dataset images = noise(count, 0, 3, 28);
    for (int repeat = 0; repeat < 9; ++repeat) {
      const Clock::time_point start = Clock::now();
      learner.predict(images);
      times[fmt::format("predict_{}_ms", count)].push_back(milliseconds_since(start));
    }
  }

  nlohmann::ordered_json row = {{"method", method},
                                {"device", runtime.device},
                                {"precision", runtime.precision},
                                {"fused", runtime.fused}};
  for (const auto& [name, values] : times) row[name] = std::round(median(values) * 100) / 100;
  return row;
}

}  // namespace
}  // namespace reverie

int main(int count, char** words) {
  reverie::tune_process();
  const std::string device = count > 1 ? words[1] : "cpu";
  for (const reverie::MethodInfo& method : reverie::methods()) {
    if (method.keeps_images || (count > 2 && method.name != words[2])) continue;
    for (const reverie::Runtime& runtime :
         {reverie::Runtime{.device = device},
          {.device = device, .precision = "fp32", .fused = false}}) {
      fmt::print("{}\n", reverie::measure(method.name, runtime).dump());
      std::fflush(stdout);
    }
  }
}
