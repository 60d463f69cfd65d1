#include "serve/batcher.hpp"

#include <algorithm>
#include <utility>

#include "serve/refusal.hpp"

namespace reverie::serving {
namespace {

// A larger batch is no faster for each image, and its first request waits longer.
constexpr std::int64_t kFullBatch = 16;

}  // namespace

std::vector<Prediction> Batcher::predict(std::shared_ptr<const LiveModel::Version> model,
                                         Dataset images, int top) {
  model->trained();
  Request request{std::move(model), std::move(images), top};
  {
    const std::scoped_lock lock(lock_);
    waiting_.push_back(&request);
  }
  worker_.post([this] { answer(take_batch()); });
  std::vector<Prediction> answers = request.answers.take();
  for (Prediction& each : answers) {
    if (!each.error.empty()) throw Refusal(Status::unprocessable, each.error);
    each.top.resize(std::min<std::size_t>(each.top.size(), top));
  }
  return answers;
}

std::vector<Batcher::Request*> Batcher::take_batch() {
  const std::scoped_lock lock(lock_);
  std::vector<Request*> batch;
  for (std::int64_t images = 0; images < kFullBatch && !waiting_.empty(); waiting_.pop_front()) {
    if (!batch.empty() && waiting_.front()->model != batch[0]->model) break;
    images += waiting_.front()->images.size();
    batch.push_back(waiting_.front());
  }
  return batch;
}

std::vector<Prediction> Batcher::predictions_for(const std::vector<Request*>& batch) {
  std::vector<Dataset> parts;
  int top = 1;
  for (const Request* each : batch) {
    parts.push_back(each->images);
    top = std::max(top, each->top);
  }
  std::vector<Prediction> all = batch[0]->model->learner.predict(Dataset::join(parts), top);
  metrics_.add_batch(all);
  return all;
}

void Batcher::answer(const std::vector<Request*>& batch) {
  if (batch.empty()) return;
  std::vector<Prediction> all;
  try {
    all = predictions_for(batch);
  } catch (const std::exception&) {
    // Each is tried alone, so that one's fault does not fail the others.
    for (Request* each : batch) each->answers.fill([&] { return predictions_for({each}); });
    return;
  }
  for (auto next = all.begin(); Request* each : batch) {
    const auto first = std::exchange(next, next + each->images.size());
    each->answers.fill([&] { return std::vector(first, next); });
  }
}

}  // namespace reverie::serving
