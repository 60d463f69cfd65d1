#include "methods/feature_reader.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr int64_t kImagesForOrigin = 4;

}  // namespace

Tensor FeatureReader::encode(const Tensor& images) const {
  const Tensor features = features_of(encoder_, images, task_.engine).cpu();
  if (!features.sum(1).isfinite().all().item<bool>())
    fail("the features are not finite; lower the learning rate");
  return features;
}

Tensor FeatureReader::read(const Tensor& positions,
                           const std::function<void(int64_t)>& on_batch) const {
  const TaskData& data = task_.data;
  const int64_t ranks = task_.engine.ranks();
  Tensor all;
  int64_t done = 0;
  for (const Tensor& rows : data.shard(at::arange(positions.size(0)))) {
    // A rank with nothing to do still needs the features' length.
    const Tensor own =
        rows.numel() > 0 ? positions.index_select(0, rows) : positions.slice(0, 0, 1);
    const Tensor features = encode(data.batch(own).images);
    if (!all.defined()) all = at::zeros({positions.size(0), features.size(1)});
    if (rows.numel() > 0) all.index_copy_(0, rows, features);
    done = std::min(done + (ranks * data.images_per_batch()), positions.size(0));
    if (on_batch) on_batch(done);
  }
  task_.engine.sum_over_ranks({all});
  return all;
}

void FeatureReader::keep(const Tensor& positions, const Tensor& features) {
  for (int64_t i = 0; i < positions.size(0); ++i)
    kept_[positions[i].item<int64_t>()] = features[i].clone();
}

Tensor FeatureReader::recall(const Tensor& positions) const {
  std::vector<Tensor> rows;
  for (const Tensor& position : positions.unbind()) {
    const auto found = kept_.find(position.item<int64_t>());
    if (found == kept_.end()) return read(positions);  // As after a resumed task.
    rows.push_back(found->second);
  }
  return at::stack(rows);
}

MomentSums sum_moments(const Task& task, const Network& encoder, bool with_covariance) {
  const Network network = frozen(encoder);
  const auto features_at = [&](const Batch& batch) {
    return features_of(network, batch.images, task.engine);
  };
  MomentSums sums(task.data.class_counts(),
                  features_at(task.data.batch(task.sample("origin", kImagesForOrigin))).mean(0),
                  with_covariance);
  const std::vector<Tensor> parts = task.data.shard(at::arange(task.data.size()));
  for (int64_t done = 0; const Tensor& part : parts) {
    if (part.numel() > 0) {
      const Batch batch = task.data.batch(part);
      sums.add(features_at(batch), batch.labels);
    }
    task.engine.report({"features", ++done, std::ssize(parts)});
  }
  sums.sum_over_ranks(task.engine);
  return sums;
}

}  // namespace reverie
