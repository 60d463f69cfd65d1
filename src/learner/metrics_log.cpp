#include "learner/metrics_log.hpp"

#include <chrono>
#include <fstream>
#include <nlohmann/json.hpp>

#include "core/fail.hpp"
#include "reverie/cluster.hpp"
#include "store/files.hpp"

namespace reverie {

Runtime with_metrics_log(Runtime runtime, std::int64_t task) {
  if (runtime.metrics_file.empty() || (runtime.cluster && runtime.cluster->rank() > 0))
    return runtime;
  const std::string start = first_bytes(runtime.metrics_file, 2);
  if (!start.empty() && start != "{\"" && !runtime.metrics_file.starts_with("/dev/")) {
    fail("'{}' holds something other than lines of JSON, which the metrics would damage",
         runtime.metrics_file);
  }
  const auto file = std::make_shared<std::ofstream>(runtime.metrics_file, std::ios::app);
  if (!*file) fail("cannot write '{}'", runtime.metrics_file);
  runtime.on_progress = [file, task, start = std::chrono::steady_clock::now(),
                         next = runtime.on_progress](const Progress& progress) {
    if (progress.loss) {
      const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
      nlohmann::ordered_json line = {{"task", task},           {"phase", progress.phase},
                                     {"step", progress.done},  {"steps", progress.total},
                                     {"loss", *progress.loss}, {"seconds", taken.count()}};
      for (const auto& [name, values] : progress.watched) line[name] = values;
      *file << line.dump() << '\n' << std::flush;
    }
    if (next) next(progress);
  };
  return runtime;
}

}  // namespace reverie
