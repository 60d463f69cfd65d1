// Learning without memorizing (Dhar et al., 2019): lwf, and the network must also go on looking at
// the same places of an image, as Grad-CAM shows them.

#include <algorithm>

#include "core/fail.hpp"
#include "methods/papers/lwf.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

/// A classifier's last map, and the logits from it.
struct View {
  Tensor map;
  Tensor logits;

  static View of(const Classifier& classifier, const Tensor& input, const Pass& pass) {
    const std::vector<Layer>& layers = classifier.trunk.layers;
    const auto pooling = std::ranges::find_if(layers, [](const Layer& layer) {
      return std::holds_alternative<GridPool>(layer.kind) ||
             std::holds_alternative<Flatten>(layer.kind);
    });
    const Tensor map = forward(Network{{layers.begin(), pooling}}, input, pass);
    return {map, forward(Network{{pooling, layers.end()}} + sequence(classifier.head), map, pass)};
  }

  /// Grad-CAM for one row of the head per image, at unit length. All after the map is linear, so
  /// the mean gradient of a channel is the mean of the head's weights for it.
  Tensor attention(const Linear& head, const Tensor& rows) const {
    const Tensor weights =
        head.weight.index_select(0, rows).unflatten(1, {-1, map.size(1)}).mean(1);
    const Tensor heat = (map.to(at::kFloat).flatten(2) * weights.unsqueeze(2)).sum(1).relu();
    return heat / (heat.square().sum(1, true) + 1e-12).sqrt();
  }
};

class Lwm final : public Lwf {
 public:
  using Lwf::Lwf;

  void declare(OptionTable& table) override {
    Lwf::declare(table);
    table.add("distill.attention", attention_, {0, 1e6}, "Holds the attention maps. 0 is off.");
  }

  ImageShape input_shape(ImageShape native) const override {
    if (backbone_ == "mlp") fail<UsageError>("lwm needs a convolutional backbone: resnet or cnn");
    return Lwf::input_shape(native);
  }

  void learn(const Task& task) override {
    if (task.is_first()) return Lwf::learn(task);
    const Classifier teacher = classifier_.teacher();
    const auto step = [&](const Tensor& input, const Tensor& rows, const Pass& pass) {
      const View now = View::of(classifier_, input, pass);
      const View before = View::of(teacher, input, {task.engine});
      const Tensor top_old = now.logits.narrow(1, 1, task.classes.old).argmax(1) + 1;
      const Tensor shift =
          now.attention(classifier_.head, top_old) - before.attention(teacher.head, top_old);
      StepResult result = distilled(task, now.logits, before.logits, rows);
      result.loss = result.loss + (attention_ * shift.abs().sum(1).mean());
      return result;
    };
    task.train(supervised(task, step).phase());
  }

 private:
  double attention_ = 0.1;
};

}  // namespace

std::unique_ptr<Method> make_lwm(const TrainingPlan& plan) {
  return std::make_unique<Lwm>(plan);
}

}  // namespace reverie
