#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "reverie/results.hpp"

namespace reverie::serving {

/// Counts of what the server has done. No label holds text from a request.
class Metrics {
 public:
  void add_request(const std::string& route, int status, double seconds);
  void add_batch(const std::vector<Prediction>& answers);

  /// In Prometheus's text format.
  std::string text(const ModelInfo& model) const;

 private:
  static constexpr std::array kBucketSeconds = {0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                                0.5,   1.0,  2.5,   10.0, 60.0};

  struct Route {
    std::map<int, std::int64_t> by_status;
    std::array<std::int64_t, kBucketSeconds.size()> within{};
    std::int64_t requests = 0;
    double seconds = 0;
  };

  mutable std::mutex lock_;
  std::map<std::string, Route> routes_;
  std::int64_t batches_ = 0;
  std::int64_t images_ = 0;
  std::int64_t unknown_ = 0;
  std::int64_t for_review_ = 0;
};

}  // namespace reverie::serving
