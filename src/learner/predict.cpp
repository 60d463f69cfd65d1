#include <algorithm>

#include "core/fail.hpp"
#include "data/batches.hpp"
#include "learner/prediction.hpp"
#include "metrics/scorer.hpp"
#include "reverie/learner.hpp"

namespace reverie {

namespace {

/// Calls `visit` with each part of `items`, its images, and the model's answer.
void for_each_answer(const Model& model, const ImageList& list, Items items, const Engine& engine,
                     const std::function<void(Items, const ImageBatch&, const Answer&)>& visit) {
  for_each_batch(list, items, model.record.input, "predict", engine,
                 [&](Items part, const ImageBatch& batch) {
                   visit(part, batch, model.answer(batch.pixels.to(engine.device()), engine));
                 });
}

}  // namespace

void for_each_prediction(
    const Model& model, const ImageList& list, int top, const Engine& engine,
    const std::function<void(Prediction, const ImageList::Item&, const Tensor&)>& deliver) {
  if (top < 1) fail<UsageError>("top must be 1 or more, not {}", top);
  const auto visit = [&](Items part, const ImageBatch& batch, const Answer& answer) {
    const Tensor probabilities = answer.logits.cpu().softmax(1, at::kDouble);
    Tensor novelty = model.novelty(answer.features);
    if (novelty.defined()) novelty = novelty.cpu();
    const auto [best, classes] = probabilities.topk(std::min<int64_t>(top, probabilities.size(1)));
    const auto confidences = best.accessor<double, 2>();
    const auto labels = classes.accessor<int64_t, 2>();
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      Prediction prediction{list.name(part[i]), {}, batch.errors[i]};
      for (int64_t rank = 0; rank < labels.size(1) && prediction.error.empty(); ++rank) {
        prediction.top.push_back({model.record.classes[labels[i][rank]], confidences[i][rank]});
      }
      if (const double least = model.record.operating_point.least_confidence;
          least > 0 && prediction.error.empty())
        prediction.review = prediction.top[0].confidence < least;
      if (novelty.defined() && prediction.error.empty()) {
        const float score = novelty.const_data_ptr<float>()[i];
        prediction.novelty = score;
        prediction.unknown = score > 1;
      }
      deliver(std::move(prediction), part[i], batch.pixels[i]);
    }
  };
  for_each_answer(model, list, list.items, engine, visit);
}

void Learner::predict(const Dataset& images, int top,
                      const std::function<void(Prediction)>& deliver) const {
  for_each_prediction(
      trained(), trained().record.reading(images).images(), top, Engine(runtime_),
      [&](Prediction prediction, const auto&... /*image*/) { deliver(std::move(prediction)); });
}

std::vector<Prediction> Learner::predict(const Dataset& images, int top) const {
  std::vector<Prediction> all;
  predict(images, top, [&](Prediction prediction) { all.push_back(std::move(prediction)); });
  return all;
}

std::vector<double> Learner::probabilities(const Dataset& images) const {
  std::vector<double> all;
  const auto visit = [&](Items /*part*/, const ImageBatch& batch, const Answer& answer) {
    for (const std::string& error : batch.errors) {
      if (!error.empty()) throw Error(error);
    }
    const Tensor rows = answer.logits.cpu().softmax(1, at::kDouble).contiguous();
    all.insert(all.end(), rows.const_data_ptr<double>(),
               rows.const_data_ptr<double>() + rows.numel());
  };
  const Dataset read = trained().record.reading(images);
  for_each_answer(trained(), read.images(), read.images().items, Engine(runtime_), visit);
  return all;
}

Evaluation Learner::evaluate(const Dataset& images, const std::vector<std::string>& among) const {
  const Model& model = trained();
  const Engine engine(runtime_);
  const Dataset read = model.record.reading(images);
  const ImageList& list = read.images();
  for (const std::string& note : list.label_notes) engine.warn(note);
  Scorer scorer(model.record.classes, read.classes(), among);
  const auto visit = [&](Items part, const ImageBatch& batch, const Answer& answer) {
    std::vector<std::string> truths(part.size());
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (batch.errors[i].empty()) {
        truths[i] = list.class_names[part[i].label];
      } else {
        engine.unreadable(batch.errors[i]);
      }
    }
    scorer.add(answer.logits, truths);
  };
  for_each_answer(model, list, list.labelled_items(), engine, visit);
  return scorer.result(model.record.operating_point.least_confidence);
}

}  // namespace reverie
