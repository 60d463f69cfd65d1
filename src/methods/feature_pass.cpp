#include "methods/feature_pass.hpp"

#include "store/checkpoint.hpp"
#include "train/statistics_update.hpp"
#include "train/veil.hpp"

namespace reverie {
namespace {

constexpr int64_t kImagesForOrigin = 4;
constexpr int64_t kMostHeldOutPerClass = 200;

/// Cuts the last `share` off each new class, and returns those images.
Tensor split_off(std::vector<Tensor>& members, int64_t first_new, double share) {
  std::vector<Tensor> held = {at::empty({0}, at::kLong)};
  for (int64_t label = first_new; label < std::ssize(members); ++label) {
    const int64_t size = members[label].size(0);
    const int64_t count =
        std::min(kMostHeldOutPerClass, static_cast<int64_t>(share * static_cast<double>(size)));
    held.push_back(members[label].slice(0, size - count));
    members[label] = members[label].slice(0, 0, size - count);
  }
  return at::cat(held);
}

/// This rank's batches, which keep each class together as far as the veil can take it. All ranks
/// get as many.
std::vector<Tensor> whole_classes(const std::vector<Tensor>& members, const Engine& engine) {
  std::vector<Tensor> all;
  for (const Tensor& own : members) {
    if (own.numel() == 0) continue;
    for (const Tensor& piece : own.tensor_split(1 + ((own.numel() - 1) / kMostVeiledImages))) {
      if (!all.empty() && all.back().numel() + piece.numel() <= kMostVeiledImages / 2) {
        all.back() = at::cat({all.back(), piece});
      } else {
        all.push_back(piece);
      }
    }
  }
  std::vector<Tensor> mine;
  for (int64_t first = 0; first < std::ssize(all); first += engine.ranks()) {
    mine.push_back(first + engine.rank() < std::ssize(all) ? all[first + engine.rank()]
                                                           : all[0].slice(0, 0, 0));
  }
  return mine;
}

}  // namespace

ClassStatistics FeaturePass::run(const ClassStatistics& before, const Task& task) const {
  Engine engine = task.engine;
  if (!resumable) engine.checkpoint = nullptr;
  const TaskData& data = task.data;
  const Network network = frozen(trunk);
  const auto features_at = [&](const Tensor& indices) {
    std::vector<Tensor> parts;
    for (const Tensor& part : indices.split(data.images_per_batch()))
      parts.push_back(features_of(network, data.batch(part).images, engine));
    return at::cat(parts);
  };

  std::vector<Tensor> members = data.members_in_secret_order();
  const Tensor held = split_off(members, task.classes.old, held_out);
  const Tensor first = at::cat(members);
  const bool by_class = veiled || before.directions.defined();
  std::vector<Tensor> parts = by_class ? whole_classes(members, engine) : data.shard(first);
  const int64_t first_held = std::ssize(parts);
  for (const Tensor& part : data.shard(held)) parts.push_back(part);

  std::optional<StatisticsUpdate::Veil> veil;
  if (veiled)
    veil = {[&](int64_t label) { return Random(data.secret(label)); },
            data.labels().index_select(0, first).bincount()};
  StatisticsUpdate update(before, data.class_counts(),
                          features_at(task.sample("origin", kImagesForOrigin)).mean(0), engine,
                          veil);
  Tensor guesses = at::zeros({data.size()}, at::kLong);
  Discriminant trial = Discriminant::blank(before);
  Stretch stretch(engine, update.slots() + trial.slots("trial") + Slots{{"guesses", &guesses}});
  for (int64_t i = stretch.done(); i < std::ssize(parts); ++i) {
    if (i == first_held) trial = solve(update.result());
    if (parts[i].numel() > 0) {
      const Tensor features = features_at(parts[i]);
      const Tensor labels = upload(data.labels().index_select(0, parts[i]), engine.device());
      if (i < first_held) {
        update.add(features, labels);
      } else {
        const Tensor logits = forward(sequence(trial.layer()), features, {engine});
        guesses.index_copy_(0, parts[i], logits.argmax(1).cpu());
        update.add_late(features, labels);
      }
    }
    stretch.report({"features", i + 1, std::ssize(parts)});
  }
  if (held.numel() > 0) {
    engine.sum_over_ranks({guesses});
    task.on_held_out(data.labels().index_select(0, held), guesses.index_select(0, held));
  }
  return update.result();
}

std::vector<Tensor> members_not_held_out(const Task& task, double share) {
  std::vector<Tensor> members = task.data.members_in_secret_order();
  split_off(members, task.classes.old, share);
  return members;
}

}  // namespace reverie
