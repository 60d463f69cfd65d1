#include "train/turn_training.hpp"

#include "data/augment.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostDrawsOfAnImage = 80;
constexpr double kLabelSmoothing = 0.1;
constexpr int64_t kLeastSideToHalve = 32;
constexpr int64_t kImagesForSymmetry = 64;
// Photos of things score about 0, shirts under 0.1, and shoes that all point one way over 1.
constexpr double kMostAsymmetry = 0.15;

/// Whether mirroring moves the images' mean by little, beside their spread.
bool is_symmetric(const Tensor& images, const Network& describe, const Engine& engine) {
  const Tensor features = features_of(describe, images, engine);
  const Tensor change = features_of(describe, images.flip(2), engine) - features;
  const Tensor moved = change.mean(0).square().sum() - (change.var(0, true).sum() / images.size(0));
  return (moved < kMostAsymmetry * features.var(0, true).sum()).item<bool>();
}

}  // namespace

void TurnOptions::declare(OptionTable& table) {
  table.add("training.class_draws", class_draws, {1, 1e9},
            "A network stops early after this many images for each class, or 80 times each image.");
  table.add("training.muon", muon_rate, {0, 1e6},
            "Convolutions learn by Muon, at this multiple of the rate. 0 is Adam.");
  table.add("augment.shift", shift, {0, 16}, "Pixels that training images may move. 0 is off.");
  table.add("augment.turns", turns, "Also learn each class's quarter turns, as extra classes.");
  table.add("augment.mirror", mirror, "Also learn mirror images of the classes that allow it.");
}

TurnTraining::TurnTraining(const Task& task, const std::vector<Tensor>& members,
                           const Network& describe, const TurnOptions& options)
    : task_(task), options_(options) {
  std::vector<Tensor> images = {index_tensor({})};
  std::vector<int64_t> labels;
  std::vector<int64_t> symmetric;
  for (int64_t label = 0; label < std::ssize(members); ++label) {
    const Tensor& own = members[label];
    if (own.numel() < kLeastImagesToTrain) continue;
    labels.insert(labels.end(), own.numel(), std::ssize(classes_));
    classes_.push_back(label);
    images.push_back(own);
    const Tensor some = task.data.batch(own.slice(0, 0, kImagesForSymmetry)).images;
    symmetric.push_back(options.mirror && is_symmetric(some, describe, task.engine) ? 1 : 0);
    draws_ += std::min(options.class_draws, kMostDrawsOfAnImage * own.numel());
  }
  images_ = at::cat(images);
  labels_ = index_tensor(labels);
  symmetric_ = index_tensor(symmetric).to(at::kBool);
}

Linear TurnTraining::train(const std::string& name, const Network& network, const Slots& state,
                           int64_t features, Schedule schedule, double coarse_share) const {
  const at::Device device = task_.engine.device();
  const int64_t outputs = std::ssize(classes_) * kTurns;
  Linear head{{at::zeros({outputs, features}, device), at::zeros({outputs}, device)}};
  schedule.steps =
      std::min(schedule.total_steps(images_.numel()), schedule.steps_per_epoch(draws_));
  if (schedule.steps == 0) return head;

  Sampler sampler = Sampler::class_balanced(labels_, task_.random.fork(name).fork("order"));
  const auto loss = [&](const Step& step) {
    const Tensor drawn = step.draw(sampler);
    const Tensor labels = labels_.index_select(0, drawn);
    const Tensor turns =
        step.random.fork("turn").integers({step.batch}, options_.turns ? kTurns : 1);
    Tensor images = task_.data.batch(images_.index_select(0, drawn)).images;
    images = shift_randomly(images, options_.shift, step.random.fork("shift"));
    images =
        mirror_randomly(images, symmetric_.index_select(0, labels), step.random.fork("mirror"));
    Tensor input = to_input(turn(images, upload(turns, device)));
    if (input.size(2) >= kLeastSideToHalve &&
        static_cast<double>(step.index) < coarse_share * static_cast<double>(step.total))
      input = at::avg_pool2d(input, 2);
    return at::cross_entropy_loss(
        forward(head, forward(network, input, {task_.engine, Mode::training})),
        upload((labels * kTurns) + turns, device), {}, at::Reduction::Mean, -1, kLabelSmoothing);
  };
  task_.train({.name = name,
               .schedule = schedule,
               .epoch_images = images_.numel(),
               .state = state + slots(head, "head"),
               .loss = loss,
               .muon_rate = options_.muon_rate});
  return head;
}

Batch TurnTraining::sample(int64_t count) const {
  const Tensor drawn =
      Sampler::class_balanced(labels_, task_.random.fork("sample")).indices(0, count);
  return {task_.data.batch(images_.index_select(0, drawn)).images,
          upload(labels_.index_select(0, drawn), task_.engine.device())};
}

}  // namespace reverie
