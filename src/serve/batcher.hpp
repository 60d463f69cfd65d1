#pragma once

#include "serve/live_model.hpp"
#include "serve/metrics.hpp"

namespace reverie::serving {

/// Predicts for many threads at once. The requests that arrive during one batch make the next, so a
/// lone request never waits for company.
class Batcher {
 public:
  explicit Batcher(Metrics& metrics) : metrics_(metrics) {}

  /// Throws if any of the images cannot be read.
  std::vector<Prediction> predict(std::shared_ptr<const LiveModel::Version> model, Dataset images,
                                  int top);

 private:
  struct Request {
    std::shared_ptr<const LiveModel::Version> model;
    Dataset images;
    int top = 1;
    Handover<std::vector<Prediction>> answers = {};
  };

  /// The first that wait, as far as they are for one model.
  std::vector<Request*> take_batch();
  std::vector<Prediction> predictions_for(const std::vector<Request*>& batch);
  void answer(const std::vector<Request*>& batch);

  Metrics& metrics_;
  std::mutex lock_;
  std::deque<Request*> waiting_;
  Worker worker_;
};

}  // namespace reverie::serving
