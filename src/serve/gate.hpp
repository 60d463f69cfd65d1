#pragma once

#include <chrono>
#include <mutex>

#include "reverie/server.hpp"
#include "serve/message.hpp"

namespace reverie::serving {

/// Decides from its headers alone whether a request may go on. Each check throws a Refusal.
class Gate {
 public:
  explicit Gate(const ServerOptions& options);

  const std::string& token() const { return token_; }
  bool is_loopback() const { return is_loopback_; }

  /// On loopback, another site's name that was made to resolve to this machine is refused.
  void require_own_host(const Request& request) const;

  /// It must come from no other site's page, have the token, and be within the rate.
  void admit(const Request& request);

 private:
  using Clock = std::chrono::steady_clock;

  void take_turn();

  std::string token_;
  bool is_loopback_;
  double rate_;
  std::mutex lock_;
  double turns_left_;  ///< A token bucket that holds a second's worth.
  Clock::time_point last_turn_ = Clock::now();
};

}  // namespace reverie::serving
