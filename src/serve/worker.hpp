#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

namespace reverie::serving {

/// A thread that runs jobs in turn. Every thread that computes gets its own OpenMP team and oneDNN
/// plans, so the many that serve connections hand their work to a few of these.
class Worker {
 public:
  Worker() : thread_([this](const std::stop_token& stop) { work(stop); }) {}

  void post(std::move_only_function<void()> job);

  /// Waits for the job, and returns or throws what it does.
  template <class Job>
  auto run(Job job) {
    std::packaged_task<std::invoke_result_t<Job>()> task(std::move(job));
    auto result = task.get_future();
    post(std::move(task));
    return result.get();
  }

 private:
  void work(const std::stop_token& stop);

  std::mutex lock_;
  std::condition_variable_any posted_;
  std::deque<std::move_only_function<void()>> jobs_;
  std::jthread thread_;
};

}  // namespace reverie::serving
