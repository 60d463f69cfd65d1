#include "stats/correction.hpp"

#include <limits>

namespace reverie {
namespace {

// As shares of the class's mean.
constexpr double kFirstWeight = 0.02;
constexpr double kMostWeight = 0.5;
// In one round, so that a weight which costs too much does not hide a smaller one that would do.
constexpr double kMostGrowth = 10;
constexpr int kMostRounds = 4;
// Ahead by this much, the image stays right when later lessons move the head a little.
constexpr double kWantedMargin = 1;
// Of the accuracy on replayed features, for one lesson.
constexpr double kMostCost = 0.005;

Tensor without_own(const Tensor& logits, const Tensor& labels) {
  return logits.scatter(1, labels.unsqueeze(1), -std::numeric_limits<float>::infinity());
}

}  // namespace

Tensor Correction::margins(const Head& head) const {
  const Tensor all = logits(head);
  return all.gather(1, labels.unsqueeze(1)).squeeze(1) - without_own(all, labels).amax(1);
}

Solved Correction::apply(const Solved& before, const Tensor& wanted) const {
  const Tensor first_margins = margins(before.head);
  const Tensor wrong = wanted & (first_margins <= 0);
  if (!wrong.any().item<bool>()) return before;

  const Tensor& means = before.statistics.means;
  const Tensor& weight = before.head.logits.linear.weight;
  const Tensor rivals = without_own(logits(before.head), labels).argmax(1);
  const Tensor offsets = features - means.index({labels});
  const Tensor line = means.index({rivals}) - means.index({labels});
  const Tensor normal = weight.index({rivals}) - weight.index({labels});
  const Tensor along =
      (normal * offsets).sum(1, true) / (normal * line).sum(1, true).clamp_min(1e-12);
  const Tensor pulls = offsets - (along * line);

  const double accuracy = replayed_accuracy(before.statistics, before.head, options, engine);
  Solved best = before;
  int64_t most_right = (first_margins > 0).sum().item<int64_t>();
  Tensor shares = kFirstWeight * wrong;
  for (int round = 0; round < kMostRounds; ++round) {
    Solved next{before.statistics, {}};
    next.statistics.means = means.index_add(0, labels, shares.unsqueeze(1) * pulls);
    next.head = solve_head(next.statistics, options, engine);
    if (replayed_accuracy(before.statistics, next.head, options, engine) < accuracy - kMostCost)
      break;
    const Tensor now = margins(next.head);
    const auto right = (now > 0).sum().item<int64_t>();
    if (right > most_right || (right == most_right && !best.statistics.means.is_same(means))) {
      best = next;
      most_right = right;
    }
    // A margin grows about in proportion to the weight.
    const Tensor short_of = wrong & (now < kWantedMargin / 2) & (shares < kMostWeight);
    if (!short_of.any().item<bool>()) break;
    const Tensor factors = (kWantedMargin - first_margins) / (now - first_margins).clamp_min(1e-6);
    const Tensor grown = (shares * factors.clamp_max(kMostGrowth)).clamp_max(kMostWeight);
    shares = at::where(short_of, grown, shares);
  }
  return best;
}

}  // namespace reverie
