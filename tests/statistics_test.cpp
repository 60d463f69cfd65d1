#include "stats/statistics.hpp"
#include "stats/class_moments.hpp"
#include "stats/low_rank.hpp"
#include "stats/scenes.hpp"
#include "stats/symmetric.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

constexpr PartLimits kWhole{.veiled = false};
constexpr PartLimits kVeiled{};

/// Features far from the origin, with a few strong directions.
Tensor sample(int64_t count, int64_t features, std::uint64_t seed = 0) {
  return (Random(seed).normal({count, features}) * at::logspace(0.5, -1, features)) + 100;
}

ClassPart part_of(const Tensor& features, PartLimits limits, int64_t lesson = 1 << 20) {
  ClassPart part = ClassPart::empty(features.size(1));
  for (const Tensor& some : features.split(lesson))
    part = with_images(part, some, limits, Secret::of("test").fork(part.count));
  return part;
}

Tensor scatter_of(const Tensor& features) {
  const Tensor centred = features - features.mean(0);
  return centred.t().mm(centred);
}

Tensor held_scatter(const ClassPart& part) {
  const Tensor rows = at::cat({part.directions, part.probes});
  return rows.t().mm(rows);
}

TEST(ClassPart, WithoutTruncationHoldsTheExactScatterHoweverTheImagesCome) {
  const Tensor features = sample(40, 60);
  for (const int64_t lesson : {1, 3, 17, 40}) {
    const ClassPart part = part_of(features, kWhole, lesson);
    EXPECT_EQ(part.count, 40);
    EXPECT_EQ(part.directions.size(0) + part.probes.size(0), 39);
    EXPECT_TRUE(close(part.mean, features.mean(0)));
    EXPECT_TRUE(close(held_scatter(part), scatter_of(features), 1e-3)) << lesson;
  }
}

TEST(ClassPart, AccountsForAllTheVarianceThatItDrops) {
  const Tensor features = sample(90, 200);
  const auto total = scatter_of(features).trace().item<double>();
  for (const int64_t lesson : {1, 90}) {
    const ClassPart part = part_of(features, kVeiled, lesson);
    EXPECT_EQ(part.directions.size(0), 32);
    EXPECT_GT(part.missed, 0);
    EXPECT_NEAR(held_scatter(part).trace().item<double>() + part.missed, total,
                (lesson == 1 ? 0.05 : 1e-3) * total);
    EXPECT_NEAR(part.distances[1].item<double>(), total, 1e-3 * total);
  }
}

TEST(ClassPart, HoldsNoImageOfALessonInItsSpan) {
  for (const int64_t count : {3, 5, 24, 100}) {
    const Tensor features = Random(0).normal({count, 500});
    const ClassPart part = part_of(features, kVeiled);
    const Tensor basis = std::get<0>(at::linalg_qr(at::cat({part.directions, part.probes}).t()));
    const Tensor offsets = features - part.mean;
    const Tensor inside = offsets.mm(basis).square().sum(1) / offsets.square().sum(1);
    EXPECT_LT(inside.max().item<double>(), count < 24 ? 0.9999 : 0.9) << count;
  }
}

TEST(ClassPart, HoldsNoImageThatCameAloneInItsSpan) {
  for (const int64_t count : {3, 21, 23, 60}) {
    const Tensor features = Random(0).normal({count, 500});
    const ClassPart part = part_of(features, kVeiled, 1);
    const Tensor basis = std::get<0>(at::linalg_qr(at::cat({part.directions, part.probes}).t()));
    const Tensor offsets = features - part.mean;
    EXPECT_LT((offsets.mm(basis).square().sum(1) / offsets.square().sum(1)).max().item<double>(),
              0.7)
        << count;
  }
}

TEST(ClassPart, ProbesAreAsFarFromTheDirectionsAsNewImagesAre) {
  const ClassPart part = part_of(sample(128, 300), kVeiled);
  const Tensor axes = part.directions / part.directions.norm(2, 1, true);
  const auto outside = [&](const Tensor& rows) {
    return (rows - rows.mm(axes.t()).mm(axes)).square().sum(1).mean().item<double>();
  };
  EXPECT_NEAR(outside(part.probes) / outside(sample(500, 300, 1) - 100), 1, 0.15);
}

TEST(ClassPart, JoiningGivesTheMeanAndSpreadOfAllTheImages) {
  const Tensor first = sample(300, 4);
  const Tensor second = sample(100, 4, 1) + 5;
  const ClassPart both = joined({part_of(first, kVeiled), part_of(second, kVeiled)}, kVeiled);
  const Tensor all = at::cat({first, second});
  EXPECT_EQ(both.count, 400);
  EXPECT_TRUE(close(both.mean, all.mean(0)));
  EXPECT_TRUE(close(both.directions.t().mm(both.directions), scatter_of(all), 0.1));
  EXPECT_GT(both.probes.square().sum(1).mean().item<double>(),
            0.5 * all.var(0, true).sum().item<double>());
}

TEST(Statistics, AnUpdateTouchesOnlyItsOwnClass) {
  const Statistics before =
      Statistics::of({part_of(sample(30, 20), kVeiled), part_of(sample(9, 20, 1), kVeiled)}, 20);
  Statistics after = before;
  for (int64_t i = 0; i < 100; ++i)
    after = after.with(
        {{1, with_images(after.part(1), sample(1, 20, 2 + i), kVeiled, Secret::of("").fork(i))}});
  EXPECT_EQ(after.part(1).count, 109);
  const NamedTensors then = tensors_of(before.select(index_tensor({0})).slots(""));
  for (const auto& [name, now] : tensors_of(after.select(index_tensor({0})).slots("")))
    EXPECT_TRUE(now.equal(then.at(name))) << name;
}

TEST(Statistics, RefusesCountsThatDoNotMatchItsRows) {
  Statistics statistics = Statistics::of({part_of(sample(30, 20), kVeiled)}, 20);
  statistics.validate(1);
  statistics.directions.counts = statistics.directions.counts + 1;
  EXPECT_TRUE(fails_with("do not match", [&] { statistics.validate(1); }));
}

TEST(PackedRows, SelectsAndPadsGroupsWithinAByteOfPrecision) {
  const Tensor rows = Random(0).normal({5, 8}) * at::logspace(-6, 6, 5).unsqueeze(1);
  const PackedRows packed = PackedRows::of(rows, index_tensor({2, 0, 3}));
  EXPECT_TRUE(close(packed.all() / rows.norm(2, 1, true), rows / rows.norm(2, 1, true), 0.005));
  const Tensor padded = packed.select(index_tensor({2, 1, 0})).padded(2);
  EXPECT_TRUE(padded[0].equal(packed.all().slice(0, 2, 4)));
  EXPECT_FALSE(padded[1].any().item<bool>());
  EXPECT_TRUE(padded[2].equal(packed.all().slice(0, 0, 2)));
}

TEST(PrincipalRows, FindTheStrongestDirectionsAtEveryShape) {
  for (const auto& [count, features] : {std::pair(30, 50), {200, 20}, {900, 600}}) {
    const Tensor rows = Random(0).normal({count, features}) * at::arange(1, features + 1).pow(-1.0);
    const Tensor found = principal_rows(rows, 5).norm(2, 1);
    EXPECT_TRUE(close(found, at::linalg_svdvals(rows).slice(0, 0, 5), 1e-3)) << count;
  }
}

TEST(Scenes, GroupFramesAndLeaveOrdinaryImagesAlone) {
  const Tensor stills = Random(0).normal({3, 64});
  const Tensor frames = stills.repeat({30, 1}) + (0.1 * Random(1).normal({90, 64}));
  const Scenes scenes = Scenes::of(frames, 0.1);
  EXPECT_TRUE(scenes.of_image.equal(at::arange(90) % 3));
  EXPECT_TRUE(close(scenes.means(frames), stills, 0.03));
  EXPECT_FALSE(scenes.all_alike);
  EXPECT_TRUE(Scenes::of(frames.slice(0, 0, 90, 3), 0.1).all_alike);
  EXPECT_EQ(Scenes::of(Random(2).normal({90, 64}), 0.1).count(), 90);
  EXPECT_EQ(Scenes::of(Random(2).normal({500, 2}), 0).count(), 500);
}

TEST(Secret, DrawsNormalValuesThatDependOnEveryByteOfItsSeed) {
  const std::string seed(100, 'a');
  const Tensor drawn = Secret::of(seed).normal({20000});
  EXPECT_NEAR(drawn.mean().item<double>(), 0, 0.03);
  EXPECT_NEAR(drawn.std().item<double>(), 1, 0.03);
  EXPECT_NEAR(drawn.pow(4).mean().item<double>(), 3, 0.2);
  EXPECT_TRUE(drawn.equal(Secret::of(seed).normal({20000})));
  EXPECT_LT(std::abs(drawn.dot(Secret::of(seed + "b").normal({20000})).item<double>()), 600);
}

TEST(ClassMoments, AreExactWhenAClassReturns) {
  const Tensor features = sample(60, 3);
  const Tensor labels = at::arange(60) % 2;
  ClassMoments moments = ClassMoments::zeros(2, 3);
  for (const Tensor& some : at::arange(60).split(25)) {
    MomentSums sums(labels.index({some}).bincount(), features[0], /*with_covariance=*/false);
    sums.add(features.index({some}), labels.index({some}));
    moments = sums.added_to(moments);
  }
  const Tensor odd = features.index({labels == 1});
  EXPECT_TRUE(close(moments.means[1], odd.mean(0)));
  EXPECT_TRUE(close(moments.variances[1], odd.var(0, false), 1e-4));
}

TEST(Symmetric, OneTriangleGivesTheWholeProduct) {
  for (const int64_t count : {7, 300}) {
    const Tensor rows = Random(0).normal({count, 1100});
    const Tensor product = at::zeros({1100, 1100});
    add_lower_product(product, rows, rows);
    EXPECT_TRUE(close(unpack_symmetric(pack_lower(product), 1100), rows.t().mm(rows)));
    EXPECT_NEAR(packed_trace(pack_lower(product)) / rows.square().sum().item<double>(), 1, 1e-5);
  }
}

}  // namespace
}  // namespace reverie::test
