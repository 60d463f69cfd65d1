#include "methods/replay_method.hpp"

namespace reverie {

void ReplayOptions::declare(OptionTable& table) {
  input.declare(table);
  table.add("classifier.width", classifier_width, {1, 128}, "Channels of the first block.").fixed();
  first.declare(table, "classifier");
  table.add("classifier.gamma", focal_gamma, {0, 10}, "Focal loss exponent. 0 is cross-entropy.");
  later.declare(table, "retrain");
  table.add("generator.width", generator_width, {1, 128}, "Channels of the last block.").fixed();
  generator.declare(table, "generator");
  table.add("replay.pool", pool, {1, 1e6}, "Images generated for replay, once a task.");
  table.add("replay.truncation", truncation, {0, 10}, "Limit on the noise of replayed images.");
}

ImageShape ReplayMethod::input_shape(ImageShape native) const {
  return common_.input.square_shape(native);
}

void ReplayMethod::grow(const TaskClasses& classes, Initializer& initializer) {
  classifier_.grow(classes.total, initializer);
  generator_.grow(classes.total, initializer);
  statistics_.grow(classes.total);
}

Tensor ReplayMethod::logits(const Tensor& images, const Engine& engine) const {
  return classifier_.logits(to_input(images), {engine});
}

Slots ReplayMethod::slots() {
  return classifier_.slots() + generator_.slots() + statistics_.slots("statistics");
}

void ReplayMethod::measure_task(const Task& task) {
  StatisticsUpdate update(statistics_, task.data.class_counts());
  task.data.for_each_batch("statistics", [&](const Batch& batch) {
    update.add(features_of(classifier_.trunk, batch.images, task.engine), batch.labels);
  });
  statistics_ = update.result();
}

Tensor features_of(const Network& trunk, const Tensor& images, const Engine& engine) {
  std::vector<Tensor> parts;
  for (const Tensor& part : images.split(images_per_pass({images.size(1), images.size(2)}))) {
    parts.push_back(forward(trunk, to_input(part), {engine}));
  }
  return at::cat(parts);
}

}  // namespace reverie
