#include "serve/metrics.hpp"

#include <fmt/format.h>

namespace reverie::serving {

void Metrics::add_request(const std::string& route, int status, double seconds) {
  const std::scoped_lock lock(lock_);
  Route& own = routes_[route];
  ++own.by_status[status];
  ++own.requests;
  own.seconds += seconds;
  for (std::size_t i = 0; i < kBucketSeconds.size(); ++i)
    own.within[i] += seconds <= kBucketSeconds[i] ? 1 : 0;
}

void Metrics::add_batch(const std::vector<Prediction>& answers) {
  const std::scoped_lock lock(lock_);
  ++batches_;
  images_ += std::ssize(answers);
  for (const Prediction& each : answers) {
    unknown_ += each.unknown.value_or(false) ? 1 : 0;
    for_review_ += each.review.value_or(false) ? 1 : 0;
  }
}

std::string Metrics::text(const ModelInfo& model) const {
  const std::scoped_lock lock(lock_);
  std::string all;
  std::string name;
  const auto start = [&](const char* metric, const char* type, const char* help) {
    name = std::string("reverie_") + metric;
    all += fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help, type);
  };
  const auto single = [&](const char* metric, const char* type, const char* help,
                          std::int64_t value) {
    start(metric, type, help);
    all += fmt::format("{} {}\n", name, value);
  };
  single("classes", "gauge", "Classes in the model.", std::ssize(model.classes));
  single("tasks", "gauge", "Lessons in the model.", std::ssize(model.tasks));
  single("batches_total", "counter", "Batches that went through the model.", batches_);
  single("images_total", "counter", "Images in those batches.", images_);
  single("unknown_total", "counter", "Images that were unlike every class.", unknown_);
  single("review_total", "counter", "Answers that were marked for review.", for_review_);

  start("requests_total", "counter", "Requests that were answered.");
  for (const auto& [route, own] : routes_) {
    for (const auto& [status, count] : own.by_status)
      all += fmt::format("{}{{route=\"{}\",status=\"{}\"}} {}\n", name, route, status, count);
  }
  start("request_seconds", "histogram", "The time to answer a request.");
  for (const auto& [route, own] : routes_) {
    const auto bucket = [&](const auto& limit, std::int64_t count) {
      all += fmt::format("{}_bucket{{route=\"{}\",le=\"{}\"}} {}\n", name, route, limit, count);
    };
    for (std::size_t i = 0; i < kBucketSeconds.size(); ++i)
      bucket(kBucketSeconds[i], own.within[i]);
    bucket("+Inf", own.requests);
    all += fmt::format("{0}_sum{{route=\"{1}\"}} {2}\n{0}_count{{route=\"{1}\"}} {3}\n", name,
                       route, own.seconds, own.requests);
  }
  return all;
}

}  // namespace reverie::serving
