// Always Be Dreaming (Smith et al., 2021), which the DFGR paper calls DFCIL.

#include <cmath>

#include "methods/papers/teacher_replay.hpp"
#include "methods/registry.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

class Dfcil final : public TeacherReplay {
 public:
  explicit Dfcil(const TrainingPlan& plan) : TeacherReplay(ReplayOptions::of_dfgr(plan)) {
    common_.training = common_.training.tuned(2e-4, 10);
  }

  void declare(OptionTable& table) override {
    TeacherReplay::declare(table);
    const Range weight{0, 1e6};
    table.add("loss.temperature", temperature_, {1e-3, 1e6},
              "Generator: softens the content loss.");
    table.add("loss.balance", balance_, weight, "Generator: draws all classes. 0 is off.");
    table.add("loss.batch_norm", batch_norm_, weight,
              "Generator: matches batch norm's moments. 0 is off.");
    table.add("loss.smoothing", smoothing_, weight, "Generator: the image prior. 0 is off.");
    table.add("distill.weight", distillation_, weight,
              "Holds features, as the old head sees them. 0 is off.");
  }

 private:
  Tensor generator_loss(const Dreamed& dreamed) const override {
    const double most_entropy =
        std::log(std::max(2.0, static_cast<double>(dreamed.logits.size(1))));
    return confidence_loss(dreamed.logits, temperature_) +
           (balance_ * (1 + (balance_loss(dreamed.logits) / most_entropy))) +
           (batch_norm_ * batch_norm_divergence(dreamed.norms)) +
           (smoothing_ * smoothing_loss(dreamed.images));
  }

  Tensor classifier_loss(const Lesson& lesson) const override {
    const int64_t real = lesson.labels.size(0);
    const double old_share =
        static_cast<double>(lesson.classes.old) / static_cast<double>(lesson.classes.total);
    const Tensor labels = at::cat({lesson.labels, lesson.old_logits.slice(0, real).argmax(1)});
    const Tensor weights = at::where(labels < lesson.classes.old, old_share, 1 - old_share);

    // Features learn among the task's own classes, so that being real is no cue for being new.
    const Tensor present = upload(index_tensor(lesson.classes.present), labels.device());
    const Tensor own_logits =
        forward(classifier_.head, lesson.features.slice(0, 0, real)).index_select(1, present);
    const Tensor local = cross_entropies(own_logits, at::searchsorted(present, lesson.labels));
    const Tensor head_only =
        cross_entropies(forward(classifier_.head, lesson.features.detach()), labels);
    const Tensor drift = at::mse_loss(forward(lesson.old_head, lesson.features), lesson.old_logits);
    return (weights.slice(0, 0, real) * local).mean() + (weights * head_only).mean() +
           (distillation_ * drift);
  }

  double temperature_ = 1000;
  double balance_ = 1;
  double batch_norm_ = 50;
  double smoothing_ = 1e-3;
  double distillation_ = 0.1;
};

}  // namespace

std::unique_ptr<Method> make_dfcil(const TrainingPlan& plan) {
  return std::make_unique<Dfcil>(plan);
}

}  // namespace reverie
