#include "train/consolidation.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elastic_pull.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

// Strength times mean importance at the start. It must begin high: what is lost stays lost.
constexpr double kFirstPull = 300;
constexpr double kGain = 0.05;
constexpr int64_t kMostTrialSteps = 2000;

/// The accuracy that a short run without the penalty ends at. The state is put back.
Tensor free_accuracy(const Supervised& task, Random random, const Engine& engine) {
  const NamedTensors before = snapshot(task.state);
  Tensor correct = at::zeros({}, engine.device());
  Phase trial = task.phase();
  trial.name = "trial";
  trial.schedule.steps =
      std::clamp<int64_t>(task.schedule.total_steps(task.epoch_images) / 4, 1, kMostTrialSteps);
  trial.schedule.patience = 0;
  trial.state.push_back({"trial.correct", &correct});
  const int64_t counted = (trial.schedule.steps + 3) / 4;
  trial.loss = [&](const Step& step) {
    const StepResult result = task.step(step);
    if (step.index >= step.total - counted) correct += result.accuracy;
    return result.loss;
  };
  train(trial, random, engine);
  restore(task.state, before);
  return correct / counted;
}

}  // namespace

void ConsolidationOptions::declare(OptionTable& table) {
  table.add("consolidation.strength", strength, {0, 1e30}, "Lambda. 0 chooses it while training.");
  table.add("consolidation.plasticity", plasticity, {0, 1},
            "A chosen strength lets a task reach this share of its unconsolidated accuracy.");
}

void ConsolidationOptions::declare_sample(OptionTable& table) {
  table.add("consolidation.images", images, {1, 1e9},
            "Most images that importance is measured on.");
}

StepResult StepResult::of(const Tensor& logits, const Tensor& labels) {
  return {cross_entropies(logits, labels).mean(),
          logits.argmax(1).eq(labels).to(at::kFloat).mean()};
}

Phase Supervised::phase() const {
  return {name,
          schedule,
          epoch_images,
          state,
          [this](const Step& each) { return step(each).loss; },
          after_step,
          on_gradients};
}

void train_consolidated(const Supervised& task, Importance& importance,
                        const ConsolidationOptions& options, Random random, const Engine& engine) {
  const bool adaptive = options.strength == 0;
  const Tensor target =
      adaptive ? options.plasticity * free_accuracy(task, random, engine) : Tensor();
  const Tensor highest = adaptive ? (kFirstPull / importance.mean().clamp_min(1e-20)).log()
                                  : at::full({}, std::log(options.strength), engine.device());
  Tensor log_strength = highest.clone();
  const NamedTensors anchors = snapshot(task.state);

  Phase phase = task.phase();
  phase.state.push_back({"consolidation.log_strength", &log_strength});
  phase.loss = [&](const Step& step) {
    const StepResult result = task.step(step);
    if (adaptive) log_strength.add_(result.accuracy - target, kGain).clamp_max_(highest);
    return result.loss;
  };
  const auto add_pull =
      engine.fused() && engine.device().is_cpu() ? add_pull_fused : add_pull_plain;
  // The penalty's gradient is written out: through autograd it would cost more than the step.
  phase.add_gradients = [&] {
    if (task.on_gradients) task.on_gradients();
    const Tensor strength = log_strength.exp();
    for (const Slot& slot : task.state) {
      if (!slot.trainable || !slot.tensor->grad().defined()) continue;
      add_pull(slot.tensor->grad(),
               {*slot.tensor, anchors.at(slot.name), importance.of(slot.name), strength});
    }
  };
  train(phase, random, engine);
}

}  // namespace reverie
