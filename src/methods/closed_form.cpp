#include "methods/closed_form.hpp"

#include "core/fail.hpp"
#include "methods/lesson.hpp"
#include "stats/correction.hpp"
#include "stats/format_1.hpp"

namespace reverie {
namespace {

constexpr double kFormat1UnknownDistance = 1.55;

}  // namespace

void ClosedForm::declare(OptionTable& table) {
  table.add("privacy.veil", veiled_,
            "Keep so little of each class's spread that its images cannot be rebuilt.");
  table.add("estimate.share", held_out_, {0, 0.5},
            "Of each new class: held out to check its estimate, then learned. 0 is off.");
  declare_head(table);
}

void ClosedForm::declare_head(OptionTable& table) {
  HeadOptions& head = head_options_;
  table.add("head.ridge", head.ridge.factor, {0, 1e6},
            "Multiplies the ridge on the covariance that the statistics call for.");
  table.add("head.shrinkage", head.ridge.shrinkage, {0, 1e6},
            "More ridge: this times features over images, times the mean variance. 0 is none.");
  table.add("head.detail", head.ridge.detail, {0, 100},
            "The weight of a backbone's middle layers. 0 lets the statistics choose.");
  table.add("head.directions", head.own_directions, {0, 64},
            "Each class is widened along this many of its own directions. 0 gives a linear head.");
  table.add("head.own_share", head.own_share, {0, 100},
            "Of a class's variance along those directions, added to the shared covariance.");
  table.add(
      "head.rare_cost", head.rare_cost, {0, 1},
      "The share of the other classes' images that a few rare classes may take by their biases.");
  table.add("replay.spread", head.replay_spread, {0.1, 10},
            "Widens replayed features, for real images' heavier tails. 1 is Gaussian.");
  table.add("unknown.share", head.novelty.unknown_share, {1e-6, 0.5},
            "Of known images, the share that may be called unknown.");
  table.add("unknown.distance", head.novelty.distance, {0, 1e6},
            "If not 0, an image is unknown beyond this multiple of every class's usual squared "
            "distance.");
}

void ClosedForm::build(ImageShape input, Initializer& initializer) {
  encoder().build(input, initializer);
  is_colour_ = input.channels == 3;
  clear();
}

void ClosedForm::clear() {
  ledger_ = Ledger::of(Statistics::of({}, encoder().size()));
  plain_ledger_ = Ledger::of(Statistics::of({}, encoder().plain_size()));
  head_ = Head::blank(encoder().size(), encoder().main_size());
}

PartLimits ClosedForm::limits(const Engine& engine) const {
  const at::ScalarType precision = engine.device().is_cpu() ? engine.activations() : at::kFloat;
  return {veiled_, encoder().is_from_scratch(), precision};
}

HeadOptions ClosedForm::head_options() const {
  HeadOptions options = head_options_;
  options.ridge.main_features = encoder().main_size();
  if (is_colour_ && encoder().is_from_scratch())
    options.least_spread = fitted::kLeastSpreadOfColourFromScratch;
  return options;
}

void ClosedForm::learn(const Task& task) {
  encoder().fit(task, held_out_);
  const KnownFeatures known = adapt(task);
  if (task.is_first()) clear();
  train_extras(task);
  FeatureReader reader(task, features(task.engine));
  if (known.positions.defined()) reader.keep(known.positions, known.features);
  if (privacy.epsilon > 0) {
    ledger_ = add_privately(ledger_, task, reader, privacy);
    return solve(task.engine);
  }
  const auto solve_with = [&](const Statistics& own) {
    return solve_head(ledger_.with_tag(task.tag, own).by_class(limits(task.engine)), head_options(),
                      task.engine);
  };
  const Lesson lesson{task, encoder(), reader, limits(task.engine), veiled_, held_out_, solve_with};
  const Lesson::Parts parts = lesson.add_to(
      {ledger_.of_tag(task.tag, task.classes.total),
       plain_ledger_.of_tag(task.tag, encoder().is_adapted() ? task.classes.total : 0)},
      head_);
  ledger_ = ledger_.with_tag(task.tag, parts.all);
  if (encoder().is_adapted()) plain_ledger_ = plain_ledger_.with_tag(task.tag, parts.plain);
  on_new_counts(ledger_.counts(task.classes.total));
  solve(task.engine);
  check(task, reader);
}

void ClosedForm::revisit(const Task& task) {
  check(task, FeatureReader(task, features(task.engine)));
}

void ClosedForm::solve(const Engine& engine) {
  head_ = solve_head(ledger_.by_class(limits(engine)), head_options(), engine);
  move_to(head_.slots(""), engine.device());
}

std::function<Tensor(const Head&)> ClosedForm::scorer(const Task& task, const Tensor& /*positions*/,
                                                      const Tensor& features) const {
  return [&task, features](const Head& head) {
    return forward(sequence(head.layer()), features, {task.engine});
  };
}

void ClosedForm::check(const Task& task, const FeatureReader& reader) {
  const Tensor positions = images_to_check(task);
  if (positions.numel() == 0 || head_.classes() < 2) return;
  const Tensor features = reader.read(positions);
  const Tensor labels = task.data.labels().index({positions});
  const auto logits = [&task, own = scorer(task, positions, features)](const Head& head) {
    return task.logit_offsets.defined() ? own(head) + task.logit_offsets : own(head);
  };
  const Correction correction{features, labels, logits, head_options(), task.engine};
  move_to(head_.slots(""), at::kCPU);
  const Tensor was_wrong = correction.margins(head()) <= 0;
  Tensor is_wrong = was_wrong;
  // An ordinary batch, most of which is answered rightly, is learned as it is. So its statistics
  // depend on no other batch, and that one can be erased exactly.
  const Tensor known = labels < task.classes.old;
  const auto mistakes = (was_wrong & known).sum().item<int64_t>();
  if (mistakes > 0 && 2 * mistakes >= known.sum().item<int64_t>()) {
    const Solved before{ledger_.by_class(limits(task.engine)), head_};
    const Solved after = correction.apply(before, known);
    if (!after.statistics.means.is_same(before.statistics.means)) {
      const Tensor shifts = after.statistics.means - before.statistics.means;
      ledger_ = ledger_.shifted(task.tag, shifts);
      if (encoder().is_adapted())
        plain_ledger_ = plain_ledger_.shifted(task.tag, encoder().plain(shifts, task.engine));
      // Where a class has several parts, moving one also changes the spread between them.
      head_ = ledger_.parts.size() == head_.classes()
                  ? after.head
                  : solve_head(ledger_.by_class(limits(task.engine)), head_options(), task.engine);
    }
    is_wrong = correction.margins(head()) <= 0;
  }
  move_to(head_.slots(""), task.engine.device());
  for (int64_t i = 0; i < labels.size(0); ++i) {
    ClassFindings& found = task.findings[labels[i].item<int64_t>()];
    found.still_wrong += is_wrong[i].item<int64_t>();
    found.corrected += (was_wrong[i] > is_wrong[i]).item<int64_t>();
  }
}

Network ClosedForm::network(const Engine& engine) const {
  return features(engine) + sequence(head().layer());
}

Slots ClosedForm::slots() {
  return encoder().slots() + ledger_.slots("statistics") + head_.slots("head") +
         (encoder().is_adapted() ? plain_ledger_.slots("plain_statistics") : Slots());
}

void ClosedForm::upgrade(int /*format_version*/, NamedTensors& tensors) {
  double& distance = head_options_.novelty.distance;
  upgrade_format_1(tensors, distance);
  if (distance == kFormat1UnknownDistance) distance = 0;
}

void ClosedForm::validate(int64_t classes, bool predicts_only) const {
  head().validate(classes);
  if (predicts_only) return;
  ledger_.validate(classes);
  if (encoder().is_adapted()) plain_ledger_.validate(classes);
}

void ClosedForm::reconfigure(const Settings& before, const Engine& engine) {
  OptionTable table;
  declare_head(table);
  const auto changed = [&](const auto& option) { return before.at(option.first) != option.second; };
  if (!std::ranges::any_of(table.values(), changed)) return;
  if (head_.classes() > ledger_.parts.size())
    fail<UsageError>("this model only predicts, so its head cannot be solved again");
  solve(engine);
}

void ClosedForm::append(const StatisticalMethod& other) {
  const auto* theirs = dynamic_cast<const ClosedForm*>(&other);
  if (theirs == nullptr || !encoder().same_as(theirs->encoder())) {
    fail("its features differ: use one backbone, or start each model with --features-from");
  }
  if (privacy.epsilon != theirs->privacy.epsilon || privacy.delta != theirs->privacy.delta)
    fail("its privacy.epsilon or privacy.delta differs");
  const auto plain_of = [](const ClosedForm& each) {
    return each.encoder().is_adapted() ? each.plain_ledger_ : each.ledger_;
  };
  const Ledger plain = plain_of(*this);
  encoder().absorb(theirs->encoder());
  const int64_t features = encoder().plain_size();
  const Ledger both =
      plain.narrowed(features).followed_by(plain_of(*theirs).narrowed(features), head_.classes());
  ledger_ = encoder().is_adapted() ? ledger_.followed_by(theirs->ledger_, head_.classes()) : both;
  plain_ledger_ = both;
}

void ClosedForm::erase(int64_t tag) {
  ledger_ = ledger_.without_tag(tag);
  if (encoder().is_adapted()) plain_ledger_ = plain_ledger_.without_tag(tag);
}

void ClosedForm::drop_adapters() {
  if (!encoder().is_adapted()) return;
  encoder().drop_adapters();
  ledger_ = plain_ledger_;
}

void ClosedForm::regroup(const ClassGroups& groups, const Engine& engine) {
  ledger_ = ledger_.regrouped(groups, limits(engine));
  if (encoder().is_adapted()) plain_ledger_ = plain_ledger_.regrouped(groups, limits(engine));
  on_new_counts(ledger_.counts(std::ssize(groups)));
  solve(engine);
}

}  // namespace reverie
