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
  std::vector<Tensor> rows;
  std::vector<int64_t> places;
  const auto position = positions.accessor<int64_t, 1>();
  for (int64_t i = 0; i < positions.size(0); ++i) {
    const auto found = kept_.find(position[i]);
    if (found == kept_.end()) places.push_back(std::ssize(rows));
    rows.push_back(found == kept_.end() ? Tensor() : found->second);
  }
  if (places.empty()) return at::stack(rows);
  const Tensor missing = positions.index({index_tensor(places)});
  Tensor all;
  int64_t done = positions.size(0) - missing.size(0);
  for (const Tensor& part : data.shard(at::arange(missing.size(0)))) {
    // A rank with nothing to do still needs the features' length.
    const Tensor own = part.numel() > 0 ? missing.index_select(0, part) : missing.slice(0, 0, 1);
    const Tensor features = encode(data.batch(own).images);
    if (!all.defined()) all = at::zeros({missing.size(0), features.size(1)});
    if (part.numel() > 0) all.index_copy_(0, part, features);
    done = std::min(done + (ranks * data.images_per_batch()), positions.size(0));
    if (on_batch) on_batch(done);
  }
  task_.engine.sum_over_ranks({all});
  if (places.size() == rows.size()) return all;
  for (int64_t i = 0; const int64_t place : places) rows[place] = all[i++];
  return at::stack(rows);
}

void FeatureReader::keep(const Tensor& positions, const Tensor& features) {
  for (int64_t i = 0; i < positions.size(0); ++i)
    kept_[positions[i].item<int64_t>()] = features[i].clone();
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
