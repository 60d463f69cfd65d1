#include "audit/membership.hpp"

#include "audit/rebuilding.hpp"
#include "metrics/auc.hpp"

namespace reverie {
namespace {

// An image is exposed if a stored mean is nearer to it than this share of the usual squared
// distance.
constexpr double kExposedShare = 0.1;
constexpr int64_t kLeastReferences = 4;

/// For each attack, scores that are higher for an image that looks more like a training image.
using Scores = std::map<std::string, Tensor>;

/// The attacks on the statistics, each on the parts of the image's own class. For a class that the
/// model lacks, they use whatever it has.
Scores statistical_scores(const Ledger& ledger, const Observed& images) {
  Scores scores;
  for (const char* name : {"mean", "directions", "spread", "all directions"})
    scores[name] = at::zeros_like(images.margins);
  const Tensor offsets = at::empty_like(images.features);
  for (const Tensor& label : std::get<0>(at::_unique(images.labels)).unbind()) {
    const Tensor rows = (images.labels == label).nonzero().flatten();
    const Statistics own =
        ledger.parts.select(((ledger.classes == label) | (label < 0)).nonzero().flatten());
    const Tensor features = images.features.index({rows});
    const Tensor gaps = features - own.means.index({at::cdist(features, own.means).argmin(1)});
    offsets.index_copy_(0, rows, gaps);
    const Tensor squares = gaps.square().sum(1) + 1e-12;
    const Tensor whitened = (span_of(own).solve(gaps) * gaps).sum(1).abs() + 1e-12;
    scores["mean"].index_copy_(0, rows, -squares);
    scores["spread"].index_copy_(0, rows, -whitened / whitened.median());
    const Tensor shares = squares / whitened;
    scores["directions"].index_copy_(0, rows, shares / shares.median());
  }
  scores["all directions"] = familiarity(span_of(ledger.parts), offsets);
  scores["novelty"] = -images.novelty;
  return scores;
}

/// How far an image lies from the other held-out images in the direction in which the stored mean
/// does (Homer and others). The first `members` images are never references.
std::optional<double> informed_auc(const Statistics& by_class, const Observed& images,
                                   int64_t members) {
  if ((images.labels < 0).any().item<bool>()) return std::nullopt;
  const Tensor is_other = at::arange(images.labels.size(0)) >= members;
  const Tensor counted = is_other.to(at::kFloat).unsqueeze(1);
  const Tensor sums =
      at::zeros_like(by_class.means).index_add_(0, images.labels, images.features * counted);
  const Tensor counts =
      at::zeros({by_class.size(), 1}).index_add_(0, images.labels, counted).index({images.labels});
  const Tensor enough = counts.squeeze(1) >= kLeastReferences;
  if (!enough.any().item<bool>()) return std::nullopt;
  const Tensor references =
      (sums.index({images.labels}) - (counted * images.features)) / (counts - counted).clamp_min(1);
  const Tensor scores = (shared_covariance(by_class, {}).solve(images.features - references) *
                         (by_class.means.index({images.labels}) - references))
                            .sum(1);
  return auc(scores.index({enough & ~is_other}), scores.index({enough & is_other}));
}

}  // namespace

Observed Observed::of(const Model& model, const Tensor& images, const Tensor& labels,
                      const Engine& engine) {
  const Answer answer = model.answer(images.to(engine.device()), engine);
  const Tensor logits = answer.logits.cpu();
  const Tensor own = at::where(labels < 0, logits.argmax(1), labels).unsqueeze(1);
  Observed seen{labels,
                logits.gather(1, own).squeeze(1) - logits.scatter(1, own, -1e30).logsumexp(1),
                {},
                {}};
  if (const StatisticalMethod* method = model.statistical()) {
    seen.features = answer.features.cpu().slice(1, 0, method->ledger().parts.features());
    seen.novelty = model.novelty(answer.features).cpu();
  }
  return seen;
}

Observed Observed::joined(const std::vector<Observed>& parts) {
  Observed all;
  for (const auto field :
       {&Observed::labels, &Observed::margins, &Observed::features, &Observed::novelty}) {
    std::vector<Tensor> rows;
    rows.reserve(parts.size());
    for (const Observed& part : parts) rows.push_back(part.*field);
    if (rows[0].defined()) all.*field = at::cat(rows);
  }
  return all;
}

void attack_membership(Audit& audit, const Model& model, const Observed& members,
                       const Observed& others) {
  const Observed all = Observed::joined({members, others});
  const int64_t count = members.labels.size(0);
  Scores scores;
  if (const StatisticalMethod* method = model.statistical()) {
    scores = statistical_scores(method->ledger(), all);
    const Tensor squares = -scores["mean"];
    audit.exposed = (squares.slice(0, 0, count) < kExposedShare * squares.slice(0, count).median())
                        .sum()
                        .item<int64_t>();
    audit.informed_auc = informed_auc(method->ledger().by_class({}), all, count);
  }
  scores["confidence"] = all.margins;
  audit.membership_auc = 0;
  for (const auto& [name, each] : scores) {
    audit.attacks[name] = auc(each.slice(0, 0, count), each.slice(0, count));
    audit.membership_auc = std::max(audit.membership_auc, audit.attacks[name]);
  }
}

}  // namespace reverie
