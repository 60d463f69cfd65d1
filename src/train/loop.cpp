#include "train/loop.hpp"

#include <ATen/core/grad_mode.h>

#include <cmath>
#include <limits>

#include "core/fail.hpp"
#include "store/checkpoint.hpp"
#include "train/adam.hpp"

namespace reverie {
namespace {

// Reading a loss makes the host wait for a GPU, so it is done only this often.
constexpr int64_t kStepsPerReport = 10;

/// Watches each epoch's training loss, and keeps the state of the best.
class EarlyStopping {
 public:
  EarlyStopping(const Phase& phase, at::Device device)
      : phase_(phase), epoch_loss_(at::zeros({}, at::device(device).dtype(at::kDouble))) {
    if (active()) best_state_ = snapshot(phase.state);
  }

  void observe(const Tensor& loss, int64_t steps_done) {
    if (!active()) return;
    epoch_loss_ += loss;
    if (steps_done % phase_.schedule.steps_per_epoch(phase_.epoch_images) != 0) return;
    if (epoch_loss_.item<double>() < best_loss_.item<double>()) {
      best_loss_.copy_(epoch_loss_);
      stale_epochs_.zero_();
      for (const Slot& slot : phase_.state) best_state_[slot.name].copy_(slot.tensor->detach());
    } else {
      stale_epochs_ += 1;
    }
    epoch_loss_.zero_();
  }

  bool stopped() const {
    return active() && stale_epochs_.item<int64_t>() >= phase_.schedule.patience;
  }

  void keep_best() const {
    if (active() && std::isfinite(best_loss_.item<double>())) restore(phase_.state, best_state_);
  }

  Slots slots() {
    Slots all = {{"stopping.epoch_loss", &epoch_loss_},
                 {"stopping.best_loss", &best_loss_},
                 {"stopping.stale_epochs", &stale_epochs_}};
    for (auto& [name, tensor] : best_state_) all.push_back({"stopping.best." + name, &tensor});
    return all;
  }

 private:
  bool active() const { return phase_.schedule.patience > 0; }

  const Phase& phase_;
  Tensor epoch_loss_;
  Tensor best_loss_ = at::full({}, std::numeric_limits<double>::infinity(), at::kDouble);
  Tensor stale_epochs_ = at::zeros({}, at::kLong);
  NamedTensors best_state_;
};

/// Gives every rank the mean gradient and loss, and the mean of the state that steps measure.
void average_over_ranks(const Phase& phase, const Tensor& loss, const Engine& engine) {
  std::vector<Tensor> shared = {loss};
  for (const Slot& slot : phase.state) {
    const Tensor& value = slot.trainable ? slot.tensor->grad() : *slot.tensor;
    if (value.defined() && value.is_floating_point()) shared.push_back(value);
  }
  engine.sum_over_ranks(shared, 1 / static_cast<double>(engine.ranks()));
}

Progress progress_of(const Phase& phase, int64_t done, int64_t total, const Tensor& losses) {
  Progress progress{phase.name, done, total, losses.mean().item<double>()};
  if (!std::isfinite(progress.loss.value_or(0))) {
    fail("the loss in '{}' is not finite by step {}; lower the learning rate", phase.name, done);
  }
  for (const Slot& slot : phase.watched) {
    const Tensor values = slot.tensor->to(at::kCPU, at::kDouble).contiguous();
    const auto* first = values.const_data_ptr<double>();
    progress.watched[slot.name].assign(first, first + values.numel());
  }
  return progress;
}

}  // namespace

void train(const Phase& phase, Random random, const Engine& engine) {
  const Schedule& schedule = phase.schedule;
  const int64_t total = schedule.total_steps(phase.epoch_images);
  const int64_t batch = (schedule.batch + engine.ranks() - 1) / engine.ranks();

  Adam adam(phase.state, schedule.beta1);
  EarlyStopping stopping(phase, engine.device());
  Stretch stretch(engine, phase.state, adam.slots() + stopping.slots());
  if (stretch.finished()) return;

  std::vector<Tensor> recent;
  for (int64_t done = stretch.done(); done < total && !stopping.stopped();) {
    const int64_t turn = (done * engine.ranks()) + engine.rank();
    const Step step{done, total, random.fork(phase.name).fork(turn), batch, turn};
    const double left = 1 - (static_cast<double>(done) / static_cast<double>(total));
    const double rate = schedule.rate * (schedule.decay ? left : 1);
    const Tensor loss = phase.loss(step);
    if (loss.requires_grad()) loss.backward();

    const at::NoGradGuard no_gradients;
    if (engine.ranks() > 1) average_over_ranks(phase, loss, engine);
    if (phase.add_gradients) phase.add_gradients();
    if (phase.muon_rate > 0) adam.step_convolutions(rate * phase.muon_rate, engine.activations());
    adam.step(rate);
    if (phase.after_step) phase.after_step(step);
    stopping.observe(loss, ++done);
    recent.push_back(loss.detach());
    const bool last = done == total || stopping.stopped();
    if (done % kStepsPerReport != 0 && !last) continue;
    stretch.report(
        progress_of(phase, done, last ? done : total, at::stack(std::exchange(recent, {}))));
  }
  stopping.keep_best();
  stretch.finish();
}

}  // namespace reverie
