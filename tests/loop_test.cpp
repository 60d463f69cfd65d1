#include "train/loop.hpp"

#include "store/checkpoint.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

Phase noisy_fit(Tensor& weight, const Schedule& schedule) {
  return {"fit", schedule, 5, {{"weight", &weight, true}}, [&weight](const Step& step) {
            return (weight - 3 - step.random.normal({2})).square().sum();
          }};
}

TEST(Loop, TakesAdamSteps) {
  Tensor weight = at::ones({1});
  const auto loss = [&](const Step&) { return weight.square().sum(); };
  train({"fit",
         {.steps = 2, .rate = 0.5, .decay = false, .beta1 = 0.5},
         1,
         {{"w", &weight, true}},
         loss},
        Random(0), Engine());
  // Gradients of 2 and then 1: the first step is the rate, the second rate x mean / deviation.
  const double second = 0.5 * (1 / 0.75) / std::sqrt(((0.999 * 4) + 1) / 1.999);
  EXPECT_NEAR(weight.item<double>(), 0.5 - second, 1e-5);
  EXPECT_FALSE(weight.requires_grad());
}

TEST(Loop, StopsEarlyAndKeepsTheBestEpoch) {
  Tensor steps_run = at::zeros({});
  int64_t last = 0;
  const auto loss = [&](const Step& step) {
    last = step.index;
    steps_run += 1;
    return at::full({}, std::abs((step.index / 2) - 3), at::kFloat);  // Lowest in the fourth epoch.
  };
  train({"fit", {.epochs = 100, .patience = 2, .batch = 4}, 7, {{"steps", &steps_run}}, loss},
        Random(0), Engine());
  EXPECT_EQ(last + 1, 12);
  EXPECT_EQ(steps_run.item<float>(), 8);
}

TEST(Loop, ResumesToTheSameResult) {
  const Schedule schedule{.steps = 50, .patience = 100, .batch = 2, .rate = 0.1};
  const Scratch scratch;
  std::vector<int64_t> reported;
  const auto fit = [&](int64_t stop_at) {
    Engine engine(
        {.checkpoint_file = scratch / "checkpoint", .on_progress = [&](const Progress& now) {
           reported.push_back(now.done);
           if (now.done == stop_at) fail("stopped");
         }});
    CheckpointFile file("job", engine);
    engine.checkpoint = &file;
    Tensor weight = at::zeros({2});
    train(noisy_fit(weight, schedule), Random(0), engine);
    return weight;
  };
  const Tensor unbroken = fit(-1);
  EXPECT_TRUE(fails_with("stopped", [&] { fit(20); }));
  reported.clear();
  EXPECT_TRUE(fit(-1).equal(unbroken));
  EXPECT_EQ(reported, (std::vector<int64_t>{30, 40, 50}));
}

TEST(Loop, RefusesALossThatIsNotFinite) {
  Tensor weight = at::zeros({2});
  EXPECT_TRUE(fails_with("not finite", [&] {
    train(noisy_fit(weight, {.steps = 5, .rate = 1e30}), Random(0), Engine());
  }));
  EXPECT_FALSE(weight.requires_grad());
}

}  // namespace
}  // namespace reverie::test
