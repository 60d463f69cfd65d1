// Synaptic intelligence (Zenke et al., 2017): importance is the fall in the loss that a weight
// brought about while it was trained, over the square of how far it moved.

#include "methods/papers/fine_tuning.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Si final : public Elastic {
 public:
  explicit Si(const TrainingPlan& plan) : Elastic(plan, /*published_strength=*/2) {}

  void declare(OptionTable& table) override {
    Elastic::declare(table);
    table.add("consolidation.damping", damping_, {1e-12, 1e6},
              "Xi: added to the squared distance.");
  }

  void learn(const Task& task) override {
    Slots weights = classifier_.slots();
    std::erase_if(weights, [](const Slot& slot) { return !slot.trainable; });
    const NamedTensors start = snapshot(weights);
    NamedTensors last = snapshot(weights);
    NamedTensors gradients = snapshot(weights);
    NamedTensors gains;

    Supervised work = supervised(task);
    for (const Slot& slot : weights) {
      gains[slot.name] = at::zeros_like(*slot.tensor);
      work.state.push_back({"si.gain." + slot.name, &gains[slot.name]});
    }
    work.on_gradients = [&] {
      for (const Slot& slot : weights) {
        gradients[slot.name].copy_(slot.tensor->grad());
        last[slot.name].copy_(*slot.tensor);
      }
    };
    work.after_step = [&](const Step& /*step*/) {
      for (const Slot& slot : weights)
        gains[slot.name].addcmul_(gradients[slot.name], last[slot.name].sub_(*slot.tensor));
    };
    train(task, work);

    for (const Slot& slot : weights) {
      const Tensor moved = *slot.tensor - start.at(slot.name);
      // A negative importance would push the weight away without end.
      importance_.of(slot.name).addcdiv_(gains[slot.name], moved.square() + damping_).clamp_min_(0);
    }
  }

 private:
  double damping_ = 0.1;
};

}  // namespace

std::unique_ptr<Method> make_si(const TrainingPlan& plan) {
  return std::make_unique<Si>(plan);
}

}  // namespace reverie
