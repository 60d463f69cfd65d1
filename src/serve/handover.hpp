#pragma once

#include <condition_variable>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

namespace reverie::serving {

/// A result or an exception, from one thread to another that waits for it. Unlike a future it has
/// one owner, the waiting thread, which ThreadSanitizer can follow through a library built without
/// it.
template <class Value>
class Handover {
 public:
  /// With what `make` returns or throws. The waiting thread may destroy this before it returns.
  template <class Make>
  void fill(const Make& make) {
    try {
      value_.emplace(make());
    } catch (...) {
      error_ = std::current_exception();
    }
    const std::scoped_lock lock(lock_);
    is_filled_ = true;
    filled_.notify_one();
  }

  Value take() {
    std::unique_lock lock(lock_);
    filled_.wait(lock, [&] { return is_filled_; });
    if (!value_) std::rethrow_exception(error_);
    return std::move(*value_);
  }

 private:
  std::mutex lock_;
  std::condition_variable filled_;
  bool is_filled_ = false;
  std::optional<Value> value_;
  std::exception_ptr error_;
};

}  // namespace reverie::serving
