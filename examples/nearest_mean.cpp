// The reverie command with one more method. It trains features on the first task, and from then on
// answers with the class whose mean is nearest.

#include <reverie/command.hpp>
#include <reverie/method.hpp>

namespace {

using namespace reverie;

class NearestMean final : public Method {
 public:
  explicit NearestMean(Budget budget) : schedule_{.steps = by_budget(budget, 200, 1000, 5000)} {}

  void declare(OptionTable& table) override { schedule_.declare(table, "classifier"); }

  ImageShape input_shape(ImageShape native) const override {
    return InputOptions().square_shape(native);
  }

  void build(ImageShape input, Initializer& initializer) override {
    classifier_ = resnet(input, /*width=*/8, initializer);
    sums_ = at::zeros({0, classifier_.features()});
  }

  void grow(const TaskClasses& classes, Initializer& initializer) override {
    classifier_.grow(classes.total, initializer);
    pad_rows(sums_, classes.total);
  }

  void learn(const Task& task) override {
    Sampler sampler = Sampler::class_balanced(task.data.labels(), task.random);
    const auto loss = [&](const Step& step) {
      const Batch batch = task.data.batch(step.draw(sampler));
      const Pass pass{task.engine, Mode::training};
      return cross_entropies(classifier_.logits(to_input(batch.images), pass), batch.labels).mean();
    };
    if (task.is_first())
      task.train({"classifier", schedule_, task.data.size(), classifier_.slots(), loss});
    task.data.for_each_batch("means", [&](const Batch& batch) {
      add_by_class(sums_, batch.labels, features_of(classifier_.trunk, batch.images, task.engine));
    });
  }

  Network network(const Engine& /*engine*/) const override {
    const Linear cosines{{sums_ / sums_.norm(2, 1, true)}};
    return classifier_.trunk + sequence(UnitLength{}, cosines, Rescale{100});
  }

  Slots slots() override { return classifier_.slots() + Slots{{"sums", &sums_}}; }

 private:
  Schedule schedule_;
  Classifier classifier_;
  Tensor sums_;
};

}  // namespace

int main(int count, char** words) {
  register_method({"nearest-mean", "An example"},
                  [](Budget budget) { return std::make_unique<NearestMean>(budget); });
  return run_command_line(count, words);
}
