#include "core/fail.hpp"
#include "data/batches.hpp"
#include "learner/founding.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

/// A model that has learned nothing, and can encode.
Model untrained(ModelRecord record, const Dataset& images, const Engine& engine) {
  const Dataset measured = as_read(record, images.with_label("any"));
  record.pixels = measured.images().rule;
  Initializer initializer(Random(record.seed));
  Model model = first_model(std::move(record), measured, initializer, engine);
  if (model.statistical() != nullptr && model.statistical()->traces().encoder) {
    fail<UsageError>(
        "features from scratch exist only once a model has learned; give a model, or a backbone");
  }
  return model;
}

}  // namespace

Features Learner::encode(const Dataset& images) const {
  const Engine engine(runtime_);
  const Model blank = model_->method ? Model() : untrained(model_->record, images, engine);
  const Model& model = model_->method ? *model_ : blank;
  if (model.statistical() == nullptr)
    fail<UsageError>("only analytic and dfgr-plus have an encoder, not {}", model.record.method);
  const Network encoder = frozen(model.statistical()->features(engine));
  const Dataset read = model.record.reading(images);
  const ImageList& list = read.images();
  const std::vector<std::string> labels = read.labels();
  Features result;
  result.width = model.statistical()->head().novelty.centres.size(1);
  for_each_batch(
      list, list.items, model.record.input, "encode", engine,
      [&, label = labels.begin()](Items part, const ImageBatch& batch) mutable {
        const Tensor rows =
            features_of(encoder, batch.pixels.to(engine.device()), engine).cpu().contiguous();
        result.length = rows.size(1);
        for (std::size_t i = 0; i < part.size(); ++i, ++label) {
          if (!batch.errors[i].empty()) {
            engine.unreadable(batch.errors[i]);
            continue;
          }
          const float* row = rows.const_data_ptr<float>() + (i * result.length);
          result.values.insert(result.values.end(), row, row + result.length);
          result.inputs.push_back(list.name(part[i]));
          result.labels.push_back(list.label_problem.empty() ? *label : "");
        }
      });
  return result;
}

}  // namespace reverie
