// Memory-Free Generative Replay (Xin et al., 2021).

#include <numbers>

#include "methods/papers/teacher_replay.hpp"
#include "methods/registry.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

class Mfgr final : public TeacherReplay {
 public:
  explicit Mfgr(const TrainingPlan& plan) : TeacherReplay(ReplayOptions::of_dfgr(plan)) {
    common_.training = common_.training.tuned(3e-4, 1);
  }

  void declare(OptionTable& table) override {
    TeacherReplay::declare(table);
    const Range weight{0, 1e6};
    table.add("loss.cross_entropy", confidence_, weight, "Generator: draws clear cases. 0 is off.");
    table.add("loss.balance", balance_, weight, "Generator: draws all classes. 0 is off.");
    table.add("loss.activation", activation_, weight, "Generator: excites the features. 0 is off.");
    table.add("loss.variation", variation_, weight, "Generator: the image prior. 0 is off.");
    table.add("loss.batch_norm", batch_norm_, weight,
              "Generator: matches batch norm's moments. 0 is off.");
    table.add("distill.temperature", temperature_, {1e-3, 1e6}, "Softens the teacher's answers.");
  }

 private:
  Tensor generator_loss(const Dreamed& dreamed) const override {
    return (confidence_ * confidence_loss(dreamed.logits)) +
           (balance_ * balance_loss(dreamed.logits) / std::numbers::ln10) -
           (activation_ * dreamed.features.abs().mean()) +
           (variation_ * variation_loss(dreamed.images)) +
           (batch_norm_ * batch_norm_loss(dreamed.norms) / std::ssize(dreamed.norms));
  }

  Tensor classifier_loss(const Lesson& lesson) const override {
    const Tensor logits = forward(classifier_.head, lesson.features);
    const Tensor real = cross_entropies(logits.chunk(2)[0], lesson.labels).mean();
    // The DFGR repository's filter_logits() sets the other classes' logits to 0 and lets their
    // gradient through. Those zeros pin the level of the old logits, which could else sink
    // together.
    const Tensor fresh = logits.slice(1, lesson.classes.old);
    const Tensor filtered =
        at::cat({logits.slice(1, 0, lesson.classes.old), fresh - fresh.detach()}, 1);
    // The sum of two means: over real images, and over generated ones.
    const Tensor distilled =
        2 * distillation_loss(filtered, at::constant_pad_nd(lesson.old_logits, {0, fresh.size(1)}),
                              temperature_);
    return mixed_loss(real, distilled, lesson.classes.old, lesson.classes.total);
  }

  double confidence_ = 1;
  double balance_ = 5;
  double activation_ = 0.1;
  double variation_ = 10;
  double batch_norm_ = 20;
  double temperature_ = 2;
};

}  // namespace

std::unique_ptr<Method> make_mfgr(const TrainingPlan& plan) {
  return std::make_unique<Mfgr>(plan);
}

}  // namespace reverie
