#include "experiment/scoring.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "learner/model.hpp"
#include "metrics/scorer.hpp"
#include "metrics/umap.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostTrainImagesScored = 10000;
constexpr int64_t kMappedImages = 600;

using Evaluate = std::function<Evaluation(const Dataset&, const std::vector<std::string>& among)>;

TaskRecord score(const std::vector<std::string>& known, const Evaluate& evaluate,
                 const Position& position) {
  const auto on = [&](const Dataset& images, const StreamTask& task) {
    std::vector<std::string> among;
    for (const ClassCount& each : task.train.classes()) {
      if (std::ranges::find(known, each.name) != known.end()) among.push_back(each.name);
    }
    if (among.empty()) return Evaluation();
    if (!position.task_labels) among.clear();
    return evaluate(images, among);
  };
  const StreamTask& current = position.tasks[position.current];
  TaskRecord record;
  for (const auto& [name, images] : current.train.classes()) record.train_images[name] = images;
  record.train_accuracy = on(thinned(current.train, kMostTrainImagesScored), current).accuracy;
  for (const StreamTask& task : position.tasks) {
    const Evaluation result = on(task.test, task);
    record.accuracies.push_back(result.accuracy);
    if (&task > &current) continue;
    for (const auto& [truth, guess, images] : result.cells)
      record.confusion[result.labels[truth]][result.labels[guess]] += images;
  }
  if (record.confusion.empty()) fail("the learner knows none of the classes that it was given");
  return record;
}

}  // namespace

TaskRecord score(const Learner& learner, const Position& position) {
  return score(learner.trained().record.classes, std::bind_front(&Learner::evaluate, &learner),
               position);
}

TaskRecord score(OutsideLearner& learner, const Position& position) {
  const std::vector<std::string> known = learner.classes();
  const auto evaluate = [&](const Dataset& images, const std::vector<std::string>& among) {
    const Tensor probabilities = at::tensor(learner.probabilities(images), at::kDouble);
    if (probabilities.numel() != images.size() * std::ssize(known) ||
        !probabilities.isfinite().all().item<bool>()) {
      fail<UsageError>(
          "expected finite probabilities of {} images and {} classes, and got {} values",
          images.size(), known.size(), probabilities.numel());
    }
    Scorer scorer(known, images.classes(), among);
    scorer.add(probabilities.view({images.size(), -1}).clamp_min(1e-300).log(), images.labels());
    return scorer.result();
  };
  return score(known, evaluate, position);
}

std::vector<WeightPoint> map_weights(const Learner& learner, const Position& position,
                                     const Runtime& runtime) {
  const Model& model = learner.trained();
  const Engine engine(runtime);
  const auto weights_for = [&](const Dataset& images) {
    const Tensor pixels = model.record.reading(images)
                              .images()
                              .read(images.images().items, model.record.input)
                              .pixels;
    return model.method->generated_weights(pixels.to(engine.device()), engine);
  };
  if (!weights_for(thinned(position.tasks[0].test, 1)).defined()) return {};
  std::vector<Dataset> parts;
  for (std::size_t task = 0; task <= position.current; ++task) {
    parts.push_back(thinned(position.tasks[task].test,
                            kMappedImages / static_cast<int64_t>(position.current + 1)));
  }
  const Dataset images = Dataset::join(parts);
  const Tensor places = umap(weights_for(images), Random(model.record.seed));
  std::vector<WeightPoint> points;
  for (const std::string& label : images.labels()) {
    const Tensor place = places[std::ssize(points)];
    points.push_back({place[0].item<double>(), place[1].item<double>(), label});
  }
  return points;
}

}  // namespace reverie
