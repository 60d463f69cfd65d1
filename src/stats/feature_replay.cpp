#include "stats/feature_replay.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "stats/fitted.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostDraws = 8192;
// Beyond this many outputs of the head, the draws fall with their square, to bound the time.
constexpr int64_t kOutputsForMostDraws = 2048;
constexpr int64_t kLeastDrawsOfAClass = 16;
constexpr int64_t kMostDrawsOfAClass = 512;
constexpr int64_t kDrawsAtOnce = 1024;
constexpr int64_t kPooledDraws = 512;
constexpr int64_t kMostPooledRows = 256;
constexpr int64_t kRivalsThatCount = 32;
// No sample shows that a head never errs, and some real images are mislabelled or unclear.
constexpr double kLeastError = 0.005;

/// At most `count` positions below `size`, evenly spaced.
Tensor spaced(int64_t size, int64_t count) {
  const int64_t kept = std::min(size, count);
  return (at::arange(kept) * size).floor_divide(std::max<int64_t>(kept, 1));
}

/// The head, in two steps on either side of mixing. Draws are linear mixtures of a few rows, so
/// where they are many it is cheaper to multiply those rows by the head's weights, and mix the
/// products.
class Scoring {
 public:
  Scoring(const Quadratic& head, bool projects_first, const Engine& engine)
      : head_(head), engine_(engine) {
    if (!projects_first) {
      whole_ = packed(sequence(head));
    } else if (head.projections.weight.defined()) {
      weights_ = packed(sequence(Linear{{at::cat({head.linear.weight, head.projections.weight})}}));
    } else {
      weights_ = packed(sequence(Linear{{head.linear.weight}}));
    }
  }

  Tensor before(const Tensor& rows) const { return forward(weights_, rows, {engine_}); }

  Tensor after(const Tensor& mixed) const {
    if (weights_.layers.empty()) return forward(whole_, mixed, {engine_});
    const int64_t classes = head_.linear.bias.size(0);
    Tensor logits = mixed.slice(1, 0, classes) + head_.linear.bias;
    if (!head_.projections.weight.defined()) return logits;
    const Tensor squares = (mixed.slice(1, classes) + head_.projections.bias).square_();
    return logits.index_add_(1, head_.widened,
                             squares.unflatten(1, {head_.widened.size(0), -1}).sum(2));
  }

 private:
  const Quadratic& head_;
  const Engine& engine_;
  Network weights_;
  Network whole_;
};

/// Draws from the covariance of all classes' deviations. Where there are none, the means are the
/// only guide to how images vary.
Tensor pooled_draws(const Statistics& statistics, const PackedRows& deviations,
                    const Scoring& scoring) {
  Tensor rows = deviations.rows_at(spaced(deviations.scales.size(0), kMostPooledRows));
  if (rows.size(0) == 0) {
    rows = statistics.means.index({spaced(statistics.size(), kMostPooledRows)});
    rows = (rows - rows.mean(0)) * std::sqrt(fitted::kWithinShare / 2);
  }
  return Random(0).fork("pooled").normal({kPooledDraws, rows.size(0)}).mm(scoring.before(rows)) /
         std::sqrt(static_cast<double>(rows.size(0)));
}

}  // namespace

PackedRows probes_of(const Statistics& statistics, const Covariance& covariance) {
  const Tensor heirs =
      ((2 * statistics.inherited > statistics.counts) & (statistics.probes.counts < 2))
          .nonzero()
          .flatten();
  if (heirs.numel() == 0) return statistics.probes;
  const int64_t each = std::clamp<int64_t>(kPooledDraws / heirs.size(0), 1, fitted::kMostProbes);
  const PackedRows drawn =
      PackedRows::of(covariance.draw(each * heirs.size(0), Random(0)), at::full_like(heirs, each));
  return statistics.probes.followed_by(drawn).select(
      at::arange(statistics.size())
          .index_copy(0, heirs, statistics.size() + at::arange(heirs.size(0))));
}

PackedRows with_jitter(const PackedRows& probes, const Statistics& statistics) {
  if (!statistics.jitter.counts.any().item<bool>()) return probes;
  const Tensor counts = at::maximum(probes.counts, statistics.jitter.counts.clamp_max(1));
  const Tensor blurred =
      (fitted::kBlurredImages * statistics.counts.reciprocal()).clamp_max(1).sqrt();
  std::vector<Tensor> rows;
  for (const Tensor& some : at::arange(statistics.size()).split(kMostPooledRows)) {
    const Tensor wanted = counts.index({some});
    const auto most = wanted.max().item<int64_t>();
    const Tensor signs = (1 - (2 * (at::arange(most) % 2))).unsqueeze(1);
    const Tensor jitter = statistics.jitter.select(some).padded(1);
    rows.push_back((probes.select(some).padded(most) +
                    (signs * jitter * blurred.index({some}).view({-1, 1, 1})))
                       .index({at::arange(most) < wanted.unsqueeze(1)}));
  }
  return PackedRows::of(at::cat(rows), counts);
}

Replay Replay::of(const Statistics& statistics, const PackedRows& deviations, const Quadratic& head,
                  Spread spread, const Engine& engine) {
  const int64_t outputs =
      statistics.size() + (head.projections.weight.defined() ? head.projections.weight.size(0) : 0);
  const int64_t total =
      std::clamp(kMostDraws * kOutputsForMostDraws * kOutputsForMostDraws / (outputs * outputs),
                 kPooledDraws, kMostDraws);
  const int64_t each =
      std::clamp(total / statistics.size(), kLeastDrawsOfAClass, kMostDrawsOfAClass);
  const Tensor classes = spaced(statistics.size(), total / each);
  const Scoring scoring(head, /*projects_first=*/total > kPooledDraws * 4, engine);
  const Tensor pooled = pooled_draws(statistics, deviations, scoring);
  const int64_t most = deviations.counts.max().item<int64_t>();
  const Tensor shares = fitted::kLeastWidening +
                        ((1 - fitted::kLeastWidening) * deviations.counts / fitted::kMostProbes);
  const Tensor spreads =
      (1 + ((spread.full - 1) * shares)) *
      (1 + ((fitted::kInheritedSpread - 1) * statistics.inherited / statistics.counts));

  std::vector<Tensor> logits;
  for (const Tensor& some : classes.split(kDrawsAtOnce / each)) {
    // With few classes, each gets the same mixtures whatever others there are, so that a change in
    // its recall is not chance.
    const Tensor places = ((some.unsqueeze(1) * each) + at::arange(each)) % kPooledDraws;
    const Tensor mixtures = Random(0)
                                .fork("own")
                                .normal({kPooledDraws, fitted::kMostProbes})
                                .slice(1, 0, most)
                                .index({places});
    // A class's m probes and the pool weigh as m to 1. Its mean's error adds 1 / n to the variance.
    const PackedRows own = deviations.select(some);
    const Tensor scales =
        ((1 + statistics.counts.index({some}).reciprocal()) / (own.counts + 1)).sqrt();
    const Tensor draws = pooled.index({places})
                             .baddbmm_(mixtures, scoring.before(own.padded(mixtures.size(2))))
                             .mul_(scales.view({-1, 1, 1}))
                             .add_(scoring.before(statistics.means.index({some})).unsqueeze(1));
    const Tensor answers = scoring.after(draws.flatten(0, 1)).unflatten(0, {-1, each});
    logits.push_back(at::lerp(answers.mean(1, true), answers,
                              spreads.index({some}).clamp_min(spread.least).view({-1, 1, 1})));
  }
  return {classes, at::cat(logits)};
}

Tensor Replay::correct() const {
  return logits.argmax(2) == classes.unsqueeze(1);
}

double Replay::calibrating_temperature() const {
  if (logits.size(2) < 2) return 1;
  const Tensor top = std::get<0>(logits.topk(std::min(kRivalsThatCount, logits.size(2)), 2));
  const Tensor gaps = (top - top.slice(2, 0, 1)).to(at::kDouble);
  const double accuracy = correct().to(at::kDouble).mean().item<double>() - kLeastError;
  double low = 0;  // Of the logarithm. A temperature under 1 would be surer than the Gaussians are.
  double high = 30;
  for (int step = 0; step < 24; ++step) {
    const double middle = (low + high) / 2;
    const Tensor confidences = (gaps / std::exp(middle)).exp_().sum(2).reciprocal_();
    (confidences.mean().item<double>() > accuracy ? low : high) = middle;
  }
  // At chance accuracy the search runs off, and logits that near zero would lose their order.
  return std::min(std::exp(high), std::max(1.0, -10 * gaps.select(2, 1).mean().item<double>()));
}

Tensor Replay::affordable_credits(const Tensor& credits, const Tensor& rare, double cost) const {
  const Tensor exposed = rare.index({classes}).logical_not();
  if (!rare.any().item<bool>() || !exposed.any().item<bool>()) return credits;
  const Tensor theirs = logits.index({exposed});
  const Tensor truths = classes.index({exposed}).view({-1, 1, 1}).expand({-1, theirs.size(1), 1});
  const Tensor credited =
      theirs + credits.masked_fill(rare, -std::numeric_limits<float>::infinity());
  const Tensor won = credited.argmax(2, true) == truths;
  // [draws, rare classes]: the multiple of its credit at which each would take the draw.
  const Tensor rare_classes = rare.nonzero().flatten();
  const Tensor own_credits = credits.index({rare_classes});
  const Tensor needed = ((credited.gather(2, truths) - theirs.index_select(2, rare_classes)) /
                         own_credits.clamp_min(1e-12))
                            .masked_fill_(won.logical_not(), fitted::kMostRareCredit)
                            .flatten(0, 1);
  const int64_t allowed = std::min(static_cast<int64_t>(cost * static_cast<double>(needed.size(0))),
                                   needed.size(0) - 1);
  const Tensor levels =
      std::get<0>(needed.topk(allowed + 1, 0, /*largest=*/false)).clamp(0, fitted::kMostRareCredit);
  const int64_t unavoidable = (needed < 0).any(1).sum().item<int64_t>();
  int64_t low = 0;
  for (int64_t high = allowed; low < high;) {
    const int64_t middle = (low + high + 1) / 2;
    if ((needed < levels[middle]).any(1).sum().item<int64_t>() <= std::max(allowed, unavoidable)) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return credits.index_copy(0, rare_classes, own_credits * levels[low]);
}

}  // namespace reverie
