#include "support/support.hpp"

namespace reverie::test {
namespace {

class Feedback : public testing::Test {
 protected:
  Feedback() { learner_.learn(patterns({{"t-shirt", 60}, {"coat", 60}})); }

  std::string warnings_of(const std::string& look, const std::string& name, int64_t count) {
    warnings_.clear();
    last_ = learner_.learn(dataset_of(pictures(look, count, 1), std::vector(count, name)));
    return warnings_;
  }

  std::string warnings_;
  Learner learner_{tiny("analytic"),
                   {.on_warning = [this](const std::string& text) { warnings_ += text + "\n"; }}};
  TaskInfo last_;
};

TEST_F(Feedback, AnOrdinaryLessonGetsNoWarning) {
  for (const std::string name : {"hat", "scarf"}) {
    const Tensor clutter =
        Random(0).fork(name).normal({30, 4, 4, 1}).repeat_interleave(4, 1).repeat_interleave(4, 2) *
        30;
    warnings_.clear();
    learner_.learn(dataset_of((pictures(name, 30, 1) + clutter).clamp(0, 255).to(at::kByte),
                              std::vector(30, name)));
    EXPECT_EQ(warnings_, "");
  }
}

TEST_F(Feedback, NamesThatAreNearlyOldOnesAreNoticed) {
  for (const std::string name : {"tshirt", "T-Shirt", "t_shirt", "coats"})
    EXPECT_TRUE(contains(warnings_of(name, name, 12), "are learned as two classes")) << name;
}

TEST_F(Feedback, TheSameImagesInTwoClassesAreNoticed) {
  learner_.learn(dataset_of(pictures("hat", 6).repeat({2, 1, 1, 1}).slice(0, 0, 8),
                            {"a", "a", "a", "a", "a", "a", "b", "b"}));
  EXPECT_TRUE(contains(warnings_, "'a' and 'b' have 2 images in common"));
}

TEST_F(Feedback, AnOldClassThatLosesIsNamedAndItsEstimateFalls) {
  EXPECT_GT(learner_.info().estimates.at("coat").accuracy, 0.95);
  EXPECT_TRUE(contains(warnings_of("coat", "longsleeve", 60), "the estimate for 'coat' fell"));
  ASSERT_EQ(last_.losses.size(), 1);
  EXPECT_EQ(last_.losses[0].confused_with, "longsleeve");
  EXPECT_LT(learner_.info().estimates.at("coat").accuracy, 0.8);
}

TEST_F(Feedback, SaysWhenACorrectionDidNotTake) {
  const Dataset both_ways =
      dataset_of(pictures("coat", 1, 1).repeat({2, 1, 1, 1}), {"coat", "t-shirt"});
  EXPECT_EQ(learner_.learn(both_ways).still_wrong, 1);
  EXPECT_TRUE(contains(warnings_, "still answers wrongly"));
}

TEST_F(Feedback, SaysWhenAClassIsTooSmallToHideItsImages) {
  EXPECT_TRUE(contains(warnings_of("hat", "hat", 1), "too few images to hide"));
}

}  // namespace
}  // namespace reverie::test
