#include "stats/ledger.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

// A smaller part's mean would move so far that its gap from the rest would look like spread.
constexpr int64_t kLeastImagesToCarryAPull = 16;

Ledger select(const Ledger& ledger, const Tensor& positions) {
  return {ledger.parts.select(positions), ledger.classes.index({positions}),
          ledger.tags.index({positions}), ledger.scatters};
}

Tensor positions_where(const Tensor& chosen) {
  return chosen.nonzero().flatten();
}

/// The positions of the chosen parts, by class.
ClassGroups members_of(const Tensor& classes, const Tensor& chosen, int64_t class_count) {
  ClassGroups members(class_count);
  const auto owners = classes.accessor<int64_t, 1>();
  const auto is_chosen = chosen.accessor<bool, 1>();
  for (int64_t i = 0; i < owners.size(0); ++i) {
    if (is_chosen[i]) members[owners[i]].push_back(i);
  }
  return members;
}

int64_t classes_in(const Ledger& ledger) {
  return ledger.classes.numel() > 0 ? ledger.classes.max().item<int64_t>() + 1 : 0;
}

}  // namespace

Ledger Ledger::of(Statistics by_class) {
  const int64_t size = by_class.size();
  const int64_t features = by_class.features();
  return {std::move(by_class), at::arange(size), at::full({size}, kUntagged, at::kLong),
          NoisyScatters::none(features)};
}

Tensor Ledger::counts(int64_t class_count) const {
  return at::zeros({class_count}, at::kLong).index_add_(0, classes, parts.counts);
}

Statistics Ledger::by_class(PartLimits limits) const {
  const int64_t count = classes_in(*this);
  limits.precision = at::kFloat;  // So that the head does not depend on the command that solved it.
  Statistics whole = count == parts.size()
                         ? parts
                         : parts.regrouped(members_of(classes, classes >= 0, count), limits);
  if (whole.pulls.scales.numel() > 0)
    whole.means = whole.means + (whole.pulls.padded(1).squeeze(1) / whole.counts.unsqueeze(1));
  return scatters.tags.numel() > 0 ? scatters.denoised(whole) : whole;
}

Statistics Ledger::of_tag(int64_t tag, int64_t class_count) const {
  return parts.regrouped(members_of(classes, tags == tag, class_count), {});
}

Ledger Ledger::with_tag(int64_t tag, const Statistics& own) const {
  const Ledger others = select(*this, positions_where(tags != tag));
  const Ledger all{others.parts.followed_by(own), at::cat({others.classes, at::arange(own.size())}),
                   at::cat({others.tags, at::full({own.size()}, tag, at::kLong)}), scatters};
  Tensor order = positions_where(all.parts.counts > 0);
  for (const Tensor& key : {all.tags, all.classes})
    order = order.index({key.index({order}).argsort(/*stable=*/true, 0, /*descending=*/false)});
  return select(all, order);
}

Ledger Ledger::shifted(int64_t tag, const Tensor& shifts) const {
  const Statistics own = of_tag(tag, shifts.size(0));
  const Tensor totals = counts(shifts.size(0));
  std::map<int64_t, ClassPart> changed;
  for (const Tensor& moved : positions_where(shifts.any(1)).unbind()) {
    const auto label = moved.item<int64_t>();
    const auto total = totals[label].item<int64_t>();
    ClassPart& part = changed[label] = own.part(label);
    if (part.count >= kLeastImagesToCarryAPull || 2 * part.count >= total) {
      part.mean = part.mean + (shifts[label] * total / part.count);
    } else {
      part.pull = part.pull.sum(0, true) + (shifts[label] * total);
    }
  }
  return with_tag(tag, own.with(changed));
}

Ledger Ledger::without_tag(int64_t tag) const {
  Ledger rest = select(*this, positions_where(tags != tag));
  rest.scatters = scatters.of_tags(rest.tags);
  return rest;
}

Ledger Ledger::regrouped(const ClassGroups& groups, PartLimits limits) const {
  const ClassGroups members = members_of(classes, classes >= 0, classes_in(*this));
  const auto tag_of = tags.accessor<int64_t, 1>();
  ClassGroups joins;
  std::vector<int64_t> new_classes;
  std::vector<int64_t> new_tags;
  for (int64_t label = 0; label < std::ssize(groups); ++label) {
    std::map<int64_t, std::vector<int64_t>> by_tag;
    for (const int64_t old : groups[label]) {
      for (const int64_t position : members.at(old)) by_tag[tag_of[position]].push_back(position);
    }
    if (by_tag.empty()) fail("the model's statistics do not match its tasks");
    for (const auto& [tag, positions] : by_tag) {
      joins.push_back(positions);
      new_classes.push_back(label);
      new_tags.push_back(tag);
    }
  }
  const Tensor kept_tags = index_tensor(new_tags);
  return {parts.regrouped(joins, limits), index_tensor(new_classes), kept_tags,
          scatters.of_tags(kept_tags)};
}

Ledger Ledger::narrowed(int64_t features) const {
  if (features == parts.features()) return *this;
  // It has no scatters, since a private model has only its main features.
  Ledger first = of(parts.narrowed(features));
  first.classes = classes;
  first.tags = tags;
  return first;
}

Ledger Ledger::followed_by(const Ledger& other, int64_t class_count) const {
  return {parts.followed_by(other.parts), at::cat({classes, other.classes + class_count}),
          at::cat({tags, other.tags}), scatters + other.scatters};
}

void Ledger::validate(int64_t class_count) const {
  parts.validate(classes.size(0));
  scatters.validate();
  if (tags.size(0) != classes.size(0) ||
      !std::get<0>(at::unique_consecutive(classes)).equal(at::arange(class_count)))
    fail("its statistics do not match its classes");
}

Slots Ledger::slots(const std::string& name) {
  return parts.slots(name) + scatters.slots(name + ".scatters") +
         only_for_learning(
             on_host(of_any_length({{name + ".classes", &classes}, {name + ".tags", &tags}})));
}

}  // namespace reverie
