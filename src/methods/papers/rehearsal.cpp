// Two references that are not data-free. `rehearsal` keeps a few random images of each class, and
// `joint` keeps them all. Later tasks train on kept and new images, with all classes drawn alike.

#include "methods/papers/fine_tuning.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Rehearsal final : public FineTuning {
 public:
  Rehearsal(const TrainingPlan& plan, int64_t per_class)
      : FineTuning(plan), per_class_(per_class) {}

  void declare(OptionTable& table) override {
    FineTuning::declare(table);
    if (per_class_ != kAll)
      table.add("memory.per_class", per_class_, {1, 1e9}, "Images kept of each class.");
  }

  void learn(const Task& task) override {
    const Batch all = with_kept(task.data.batch(at::arange(task.data.size())));
    const Tensor labels = all.labels.cpu();
    Sampler sampler = Sampler::class_balanced(labels, task.random.fork("order"));
    Supervised work = supervised(task);
    work.step = [&](const Step& step) {
      const Tensor drawn = upload(step.draw(sampler), task.engine.device());
      const Pass pass{task.engine, task.is_first() ? Mode::training : training_.later_mode(),
                      step.random};
      return StepResult::of(classifier_.logits(to_input(all.images.index_select(0, drawn)), pass),
                            all.labels.index_select(0, drawn) + 1);
    };
    task.train(work.phase());

    std::vector<Tensor> chosen = members_by_class(labels);
    for (int64_t label = 0; Tensor& members : chosen) {
      const Tensor order = task.random.fork("kept").fork(label++).permutation(members.size(0));
      members = members.index_select(0, order.slice(0, 0, per_class_));
    }
    const Tensor kept = at::cat(chosen).to(task.engine.device());
    kept_ = {all.images.index_select(0, kept).flatten(), all.labels.index_select(0, kept)};
  }

  Slots slots() override {
    return classifier_.slots() +
           Slots{{.name = "images.pixels", .tensor = &kept_.images, .any_length = true},
                 {.name = "images.labels", .tensor = &kept_.labels, .any_length = true}};
  }

  static constexpr int64_t kAll = std::numeric_limits<int64_t>::max();

 private:
  Batch with_kept(const Batch& fresh) const {
    std::vector<int64_t> sizes = fresh.images.sizes().vec();
    sizes[0] = kept_.labels.size(0);
    return {at::cat({kept_.images.view(sizes), fresh.images}),
            at::cat({kept_.labels, fresh.labels})};
  }

  int64_t per_class_;
  Batch kept_{at::empty({0}, at::kByte), at::empty({0}, at::kLong)};
};

}  // namespace

std::unique_ptr<Method> make_rehearsal(const TrainingPlan& plan) {
  return std::make_unique<Rehearsal>(plan, 20);
}

std::unique_ptr<Method> make_joint(const TrainingPlan& plan) {
  return std::make_unique<Rehearsal>(plan, Rehearsal::kAll);
}

}  // namespace reverie
