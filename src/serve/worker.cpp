#include "serve/worker.hpp"

namespace reverie::serving {

void Worker::post(std::move_only_function<void()> job) {
  const std::scoped_lock lock(lock_);
  jobs_.push_back(std::move(job));
  posted_.notify_one();
}

void Worker::work(const std::stop_token& stop) {
  for (;;) {
    std::unique_lock lock(lock_);
    if (!posted_.wait(lock, stop, [&] { return !jobs_.empty(); })) return;
    std::move_only_function<void()> job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job();
  }
}

}  // namespace reverie::serving
