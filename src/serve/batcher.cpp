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
  std::future<std::vector<Prediction>> future = request.answers.get_future();
  {
    const std::scoped_lock lock(lock_);
    waiting_.push_back(std::move(request));
  }
  worker_.post([this] {
    std::vector<Request> batch = take_batch();
    if (!batch.empty()) answer(batch);
  });
  std::vector<Prediction> answers = future.get();
  for (Prediction& each : answers) {
    if (!each.error.empty()) throw Refusal(Status::unprocessable, each.error);
    each.top.resize(std::min<std::size_t>(each.top.size(), top));
  }
  return answers;
}

std::vector<Batcher::Request> Batcher::take_batch() {
  const std::scoped_lock lock(lock_);
  std::vector<Request> batch;
  for (std::int64_t images = 0; images < kFullBatch && !waiting_.empty(); waiting_.pop_front()) {
    if (!batch.empty() && waiting_.front().model != batch[0].model) break;
    images += waiting_.front().images.size();
    batch.push_back(std::move(waiting_.front()));
  }
  return batch;
}

void Batcher::answer(std::span<Request> batch) {
  std::vector<Prediction> all;
  try {
    std::vector<Dataset> parts;
    for (const Request& each : batch) parts.push_back(each.images);
    all = batch[0].model->learner.predict(Dataset::join(parts),
                                          std::ranges::max_element(batch, {}, &Request::top)->top);
  } catch (const std::exception&) {
    if (batch.size() == 1) return batch[0].answers.set_exception(std::current_exception());
    for (Request& each : batch) answer({&each, 1});  // One's fault must not fail the others.
    return;
  }
  metrics_.add_batch(all);
  auto next = all.begin();
  for (Request& each : batch) {
    const auto first = std::exchange(next, next + each.images.size());
    each.answers.set_value({first, next});
  }
}

}  // namespace reverie::serving
