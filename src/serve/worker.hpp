#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "serve/handover.hpp"

namespace reverie::serving {

/// A thread that runs jobs in turn. Every thread that computes gets its own OpenMP team and oneDNN
/// plans, so the many that serve connections hand their work to a few of these.
class Worker {
 public:
  Worker() : thread_([this](const std::stop_token& stop) { work(stop); }) {}

  void post(std::move_only_function<void()> job);

  /// Waits for the job, and returns or throws what it does.
  template <class Job>
  std::invoke_result_t<Job> run(const Job& job) {
    using Result = std::invoke_result_t<Job>;
    if constexpr (std::is_void_v<Result>) {
      run([&] {
        job();
        return true;
      });
    } else {
      Handover<Result> result;
      post([&] { result.fill(job); });
      return result.take();
    }
  }

 private:
  void work(const std::stop_token& stop);

  std::mutex lock_;
  std::condition_variable_any posted_;
  std::deque<std::move_only_function<void()>> jobs_;
  std::jthread thread_;
};

}  // namespace reverie::serving
