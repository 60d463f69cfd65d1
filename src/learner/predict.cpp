#include <algorithm>

#include "core/fail.hpp"
#include "learner/model.hpp"
#include "metrics/evaluation.hpp"
#include "reverie/learner.hpp"

namespace reverie {

namespace {

using Items = std::span<const ImageList::Item>;

/// All positions if `names` is empty.
Tensor positions_of(const std::vector<std::string>& names,
                    const std::vector<std::string>& classes) {
  if (names.empty()) return at::arange(std::ssize(classes));
  std::vector<int64_t> positions;
  for (const std::string& name : names) {
    positions.push_back(std::ranges::find(classes, name) - classes.begin());
    if (positions.back() == std::ssize(classes)) {
      fail<UsageError>("the model has no class '{}'", name);
    }
  }
  return index_tensor(positions);
}

/// Calls `visit` with each part of `items`, its images, and the model's answer.
void for_each_prediction(
    const Model& model, const ImageList& list, Items items, const Engine& engine,
    const std::function<void(Items, const ImageBatch&, const Answer&)>& visit) {
  const ImageShape shape = model.record.input;
  const int64_t total = std::ssize(items);
  for (int64_t done = 0; done < total;) {
    const Items part = items.subspan(done, std::min(images_per_pass(shape), total - done));
    const ImageBatch batch = list.read(part, shape);
    visit(part, batch, model.method->answer(batch.pixels.to(engine.device()), engine));
    done += std::ssize(part);
    engine.report({"predict", done, total});
  }
}

}  // namespace

void Learner::predict(const Dataset& images, int top,
                      const std::function<void(Prediction)>& deliver) const {
  if (top < 1) fail<UsageError>("top must be 1 or more, not {}", top);
  const Model& model = trained();
  const ImageList& list = images.images();
  const auto visit = [&](Items part, const ImageBatch& batch, const Answer& answer) {
    const Tensor probabilities = answer.logits.cpu().softmax(1, at::kDouble);
    const Tensor unknown = answer.unknown.defined() ? answer.unknown.cpu() : Tensor();
    const auto [best, classes] = probabilities.topk(std::min<int64_t>(top, probabilities.size(1)));
    const auto confidences = best.accessor<double, 2>();
    const auto labels = classes.accessor<int64_t, 2>();
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      Prediction prediction{list.name(part[i]), {}, batch.errors[i]};
      for (int64_t rank = 0; rank < labels.size(1) && prediction.error.empty(); ++rank) {
        prediction.top.push_back({model.record.classes[labels[i][rank]], confidences[i][rank]});
      }
      if (unknown.defined() && prediction.error.empty()) {
        prediction.unknown = unknown.const_data_ptr<bool>()[i];
      }
      deliver(std::move(prediction));
    }
  };
  for_each_prediction(model, list, list.items, Engine(runtime_), visit);
}

std::vector<Prediction> Learner::predict(const Dataset& images, int top) const {
  std::vector<Prediction> all;
  predict(images, top, [&](Prediction prediction) { all.push_back(std::move(prediction)); });
  return all;
}

Evaluation Learner::evaluate(const Dataset& images, const std::vector<std::string>& among) const {
  const Model& model = trained();
  const Engine engine(runtime_);
  const ImageList& list = images.images();
  const Tensor allowed = positions_of(among, model.record.classes);
  ConfusionCounter counter(model.record.classes, images.classes());
  const auto visit = [&](Items part, const ImageBatch& batch, const Answer& answer) {
    const auto [confidences, chosen] =
        answer.logits.cpu().index_select(1, allowed).softmax(1, at::kDouble).max(1);
    const Tensor best = allowed.index_select(0, chosen);
    for (std::size_t i = 0; i < part.size(); ++i) {
      if (batch.errors[i].empty()) {
        counter.add(list.class_names[part[i].label], best.const_data_ptr<int64_t>()[i],
                    confidences.const_data_ptr<double>()[i]);
      } else {
        engine.unreadable(batch.errors[i]);
      }
    }
  };
  for_each_prediction(model, list, list.labelled_items(), engine, visit);
  return counter.result();
}

}  // namespace reverie
