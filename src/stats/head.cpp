#include "stats/head.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "stats/detail.hpp"
#include "stats/feature_replay.hpp"

namespace reverie {
namespace {

constexpr int64_t kClassesAtOnce = 256;
constexpr int64_t kProbesForMeanError = 4;

/// An order of the classes that depends only on their statistics.
Tensor canonical_order(const Statistics& statistics) {
  const Tensor keys = statistics.means.to(at::kDouble) * Random(0).normal({statistics.features()});
  return keys.sum(1).argsort(/*stable=*/true, 0, /*descending=*/false);
}

/// Linear discriminant analysis: logit = (m - c)' S^-1 (x - c) - (m - c)' S^-1 (m - c) / 2, for a
/// class's mean m and the shared covariance S. The centre c keeps the logits small enough for fp32.
Linear discriminant(const Statistics& statistics, const Covariance& covariance) {
  const Tensor trust = (statistics.noise + 1e-30).reciprocal();
  const Tensor centre = (trust / trust.sum()).to(at::kFloat).matmul(statistics.means);
  const Tensor weight = covariance.solve(statistics.means - centre).contiguous();
  return {
      {weight,
       (weight * (statistics.means + centre)).sum(1, false, at::kDouble).div(-2).to(at::kFloat)}};
}

/// Gives each class with directions U the covariance S + U'U. By Woodbury's identity, with
/// LL' = I + U S^-1 U', its logit gains |L^-1 U S^-1 (x - m)|^2 / 2 - log det L.
void widen(Quadratic& head, const Statistics& statistics, const Covariance& covariance,
           const HeadOptions& options) {
  const int64_t count = std::min(options.own_directions, statistics.features());
  const Tensor classes = statistics.directions.counts.nonzero().flatten();
  if (count == 0 || classes.numel() == 0) return;
  std::vector<Tensor> weights;
  for (const Tensor& some : classes.split(kClassesAtOnce)) {
    const Tensor scales = (options.own_share * statistics.counts.index({some}).reciprocal()).sqrt();
    const Tensor own =
        statistics.directions.select(some, count).padded(count) * scales.view({-1, 1, 1});
    const Tensor solved = covariance.solve(own.flatten(0, 1)).reshape_as(own);
    const Tensor factor =
        at::linalg_cholesky(at::eye(count, at::kDouble) + solved.bmm(own.mT())).to(at::kFloat);
    weights.push_back(at::linalg_solve_triangular(factor, solved, /*upper=*/false) / std::sqrt(2));
    head.linear.bias.index_add_(0, some, -factor.diagonal(0, 1, 2).log().sum(1));
  }
  head.projections.weight = at::cat(weights).flatten(0, 1).contiguous();
  head.widened = classes;
}

/// Makes each class's projections zero at its mean.
void centre_projections(Quadratic& head, const Tensor& means) {
  if (head.widened.numel() == 0) return;
  const Tensor weight =
      head.projections.weight.to(at::kFloat).unflatten(0, {head.widened.size(0), -1});
  head.projections.bias = -weight.bmm(means.index({head.widened}).unsqueeze(2)).flatten();
}

/// The squared Mahalanobis distance to a mean of n images is too long by trace(S^-1 C) / n on
/// average, for the class's true covariance C, which the probes measure. Noise in the mean adds
/// more. Returns half of it: what that takes from the class's logit.
Tensor mean_errors(const Statistics& statistics, const PackedRows& probes,
                   const Covariance& covariance) {
  const PackedRows few = probes.select(at::arange(statistics.size()), kProbesForMeanError);
  const Tensor rows = few.all();
  const Tensor sums =
      at::zeros({statistics.size()}).index_add_(0, few.owners(), covariance.squared_lengths(rows));
  const Tensor pooled =
      rows.size(0) > 0
          ? (sums / few.counts).index({few.counts > 0}).mean()
          : at::full({}, variance_suggested_by_means(statistics) * covariance.inverse_trace() /
                             static_cast<double>(statistics.features()));
  Tensor errors = (sums + pooled) / (few.counts + 1) / statistics.counts;
  if (statistics.noise.any().item<bool>()) errors += statistics.noise * covariance.inverse_trace();
  return errors / 2;
}

/// The user's own vectors may have any scale.
Tensor to_fp16_if_in_range(const Tensor& values) {
  const double largest = values.numel() > 0 ? values.abs().max().item<double>() : 1;
  return largest > 1e-3 && largest < 6e4 ? values.to(at::kHalf) : values;
}

Tensor rare_classes(const Statistics& statistics) {
  const Tensor counts = statistics.counts.to(at::kDouble);
  const Tensor usual = counts.square().sum() / counts.sum();  // That of a random image's class.
  return (counts < fitted::kRareImages) & (4 * counts < usual);
}

/// More rare classes need more room, up to a limit.
double cost_of(const Tensor& rare, double usual) {
  return usual * std::clamp(std::sqrt(rare.sum().item<double>() / fitted::kFewRareClasses), 1.0,
                            fitted::kMostRareCosts);
}

void judge(Head& head, const Replay& replay) {
  const int64_t classes = replay.logits.size(2);
  const Tensor correct = replay.correct();
  const Tensor taken =
      at::zeros({correct.size(0), classes})
          .scatter_add_(1, replay.logits.argmax(2), correct.logical_not().to(at::kFloat));
  const auto [most, rivals] = taken.max(1);
  head.recalls =
      at::full({classes}, -1.0F).index_copy_(0, replay.classes, correct.to(at::kFloat).mean(1));
  head.rivals = at::full({classes}, -1, at::kLong)
                    .index_copy_(0, replay.classes, rivals.masked_fill(most == 0, -1));
}

/// `order` holds each class's position before it was sorted.
Head unsorted(Head head, const Tensor& order) {
  const Tensor back = order.argsort();
  for (Tensor* each :
       {&head.logits.linear.weight, &head.logits.linear.bias, &head.recalls, &head.rivals,
        &head.novelty.centres, &head.novelty.offsets, &head.novelty.limits}) {
    *each = each->index_select(0, back);
  }
  head.novelty.directions = head.novelty.directions.select(back);
  head.logits.widened = order.index({head.logits.widened});
  head.rivals = at::where(head.rivals < 0, -1, order.index({head.rivals}));
  return head;
}

}  // namespace

Head Head::blank(int64_t features, int64_t main_features) {
  const auto none = [&] { return Linear{{at::empty({0, features}), at::empty({0})}}; };
  return {{none(), none(), at::empty({0}, at::kLong)},
          Novelty::blank(main_features > 0 ? main_features : features),
          at::empty({0}),
          at::empty({0}, at::kLong)};
}

Quadratic Head::layer() const {
  if (logits.widened.numel() == 0) return {logits.linear};
  return {logits.linear,
          {{logits.projections.weight.to(at::kFloat), logits.projections.bias}},
          logits.widened};
}

void Head::validate(int64_t expected) const {
  novelty.validate(expected);
  const int64_t rows = logits.projections.weight.size(0);
  const int64_t widened = logits.widened.size(0);
  const auto within = [&](const Tensor& values, int64_t low) {
    return ((values >= low) & (values < expected)).all().item<bool>();
  };
  if (classes() != expected || logits.linear.weight.size(0) != expected ||
      recalls.size(0) != expected || rivals.size(0) != expected || !within(rivals, -1) ||
      logits.projections.bias.size(0) != rows || !within(logits.widened, 0) ||
      (widened > 0 && (rows == 0 || rows % widened != 0))) {
    fail("its head does not match its classes");
  }
}

Slots Head::slots(const std::string& name) {
  const Slots layer = {{name + ".weight", &logits.linear.weight},
                       {name + ".bias", &logits.linear.bias},
                       {.name = name + ".projections.weight",
                        .tensor = &logits.projections.weight,
                        .may_be_16_bits = true},
                       {name + ".projections.bias", &logits.projections.bias},
                       {name + ".widened", &logits.widened}};
  return of_any_length(layer +
                       on_host({{name + ".recalls", &recalls}, {name + ".rivals", &rivals}})) +
         novelty.slots(name + ".novelty");
}

Head solve_head(const Statistics& statistics, const HeadOptions& options, const Engine& engine) {
  RidgeOptions ridge = options.ridge;
  const int64_t main = ridge.main_features > 0 ? ridge.main_features : statistics.features();
  Head head = Head::blank(statistics.features(), main);
  if (statistics.size() == 0) return head;
  const Tensor order = canonical_order(statistics);
  const Statistics sorted = statistics.select(order);
  if (main < statistics.features() && ridge.detail == 0)
    ridge.detail = choose_detail(sorted, ridge);
  const Covariance covariance = shared_covariance(sorted, ridge);
  Quadratic& logits = head.logits;
  logits.linear = discriminant(sorted, covariance);
  widen(logits, sorted, covariance, options);
  centre_projections(logits, sorted.means);

  const PackedRows probes = probes_of(sorted, covariance);
  const PackedRows deviations = with_jitter(probes, sorted);
  const Tensor errors = mean_errors(sorted, probes, covariance);
  Replay replay = Replay::of(sorted, deviations, head.layer(),
                             {options.replay_spread, options.least_spread}, engine);
  // Draws lie about the stored mean, which real images miss by its error. That flatters their own
  // logit by as much as it costs real images.
  replay.logits.scatter_add_(2,
                             replay.classes.view({-1, 1, 1}).expand({-1, replay.logits.size(1), 1}),
                             (-2 * errors.index({replay.classes}))
                                 .view({-1, 1, 1})
                                 .expand({-1, replay.logits.size(1), 1}));
  const Tensor rare = rare_classes(sorted);
  const Tensor credits = replay.affordable_credits(errors, rare, cost_of(rare, options.rare_cost));
  replay.logits += credits;
  judge(head, replay);

  const double temperature = replay.calibrating_temperature();
  logits.linear = {
      {logits.linear.weight / temperature, (logits.linear.bias + credits) / temperature}};
  logits.projections.weight =
      to_fp16_if_in_range(logits.projections.weight / std::sqrt(temperature));
  centre_projections(logits, sorted.means);
  head.novelty = novelty_of(sorted.narrowed(main), deviations.narrowed(main), options.novelty);
  return unsorted(head, order);
}

double replayed_accuracy(const Statistics& statistics, const Head& head, const HeadOptions& options,
                         const Engine& engine) {
  const Replay replay =
      Replay::of(statistics, with_jitter(statistics.probes, statistics), head.layer(),
                 {options.replay_spread, options.least_spread}, engine);
  return replay.correct().to(at::kDouble).mean().item<double>();
}

}  // namespace reverie
