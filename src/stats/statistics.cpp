#include "stats/statistics.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr std::array kColumns = {&Statistics::counts,    &Statistics::means,
                                 &Statistics::missed,    &Statistics::distances,
                                 &Statistics::inherited, &Statistics::noise};
constexpr std::array kRowSets = {&Statistics::directions, &Statistics::probes, &Statistics::jitter,
                                 &Statistics::pulls};

template <class Number>
Tensor column(const std::vector<ClassPart>& parts, Number ClassPart::* field) {
  std::vector<Number> values;
  values.reserve(parts.size());
  for (const ClassPart& part : parts) values.push_back(part.*field);
  return at::tensor(at::ArrayRef<Number>(values), c10::CppTypeToScalarType<Number>::value);
}

Tensor stacked(const std::vector<ClassPart>& parts, Tensor ClassPart::* field, const Tensor& like) {
  std::vector<Tensor> rows = {like};
  for (const ClassPart& part : parts) rows.push_back(part.*field);
  return at::stack(rows).slice(0, 1);
}

PackedRows packed(const std::vector<ClassPart>& parts, Tensor ClassPart::* field,
                  int64_t features) {
  std::vector<Tensor> rows = {at::empty({0, features})};
  std::vector<int64_t> counts;
  for (const ClassPart& part : parts) {
    rows.push_back(part.*field);
    counts.push_back(rows.back().size(0));
  }
  return PackedRows::of(at::cat(rows), index_tensor(counts));
}

/// Each group's principal axes, with the same scatter.
PackedRows orthogonalised(const PackedRows& rows) {
  constexpr int64_t kGroupsAtOnce = 256;
  if (rows.scales.numel() == 0) return rows;
  std::vector<Tensor> axes;
  for (const Tensor& some : at::arange(rows.counts.size(0)).split(kGroupsAtOnce)) {
    const PackedRows own = rows.select(some);
    const int64_t most = std::max<int64_t>(1, own.counts.max().item<int64_t>());
    const Tensor padded = own.padded(most);
    const Tensor turns = std::get<1>(at::linalg_eigh(padded.bmm(padded.mT()).to(at::kDouble)));
    axes.push_back(turns.flip(2)
                       .mT()
                       .to(at::kFloat)
                       .bmm(padded)
                       .index({at::arange(most) < own.counts.unsqueeze(1)}));
  }
  return PackedRows::of(at::cat(axes), rows.counts);
}

}  // namespace

Statistics Statistics::of(const std::vector<ClassPart>& parts, int64_t features) {
  const ClassPart like = ClassPart::empty(features);
  return {column(parts, &ClassPart::count),
          stacked(parts, &ClassPart::mean, like.mean),
          packed(parts, &ClassPart::directions, features),
          packed(parts, &ClassPart::probes, features),
          column(parts, &ClassPart::missed),
          stacked(parts, &ClassPart::distances, like.distances),
          packed(parts, &ClassPart::jitter, features),
          packed(parts, &ClassPart::pull, features),
          column(parts, &ClassPart::inherited),
          column(parts, &ClassPart::noise)};
}

ClassPart Statistics::part(int64_t position) const {
  if (counts[position].item<int64_t>() == 0) return ClassPart::empty(features());
  const Tensor one = index_tensor({position});
  return {counts[position].item<int64_t>(),
          means[position],
          directions.select(one).all(),
          probes.select(one).all(),
          missed[position].item<double>(),
          distances[position],
          jitter.select(one).all(),
          pulls.select(one).all(),
          inherited[position].item<int64_t>(),
          noise[position].item<double>()};
}

Statistics Statistics::select(const Tensor& positions) const {
  Statistics chosen;
  for (const auto field : kColumns) chosen.*field = (this->*field).index_select(0, positions);
  for (const auto field : kRowSets) chosen.*field = (this->*field).select(positions);
  if (chosen.inherited.any().item<bool>()) chosen.inherited_covariance = inherited_covariance;
  return chosen;
}

double Statistics::share_of_first(int64_t count) const {
  if (count == features()) return 1;
  const Tensor squares =
      (probes.scales.numel() > 0 ? probes.all() : means - means.mean(0)).square_().sum(0) + 1e-30;
  return (squares.slice(0, 0, count).sum() / squares.sum()).nan_to_num(1).item<double>();
}

Statistics Statistics::narrowed(int64_t count) const {
  if (count == features()) return *this;
  Statistics first = *this;
  first.means = means.slice(1, 0, count).contiguous();
  for (const auto field : kRowSets) first.*field = (this->*field).narrowed(count);
  first.directions = orthogonalised(first.directions);
  const double share = share_of_first(count);
  first.missed = missed * share;
  first.distances = distances * at::tensor({1.0, share, share * share});
  return first;
}

Statistics Statistics::followed_by(const Statistics& other) const {
  Statistics both;
  for (const auto field : kColumns) both.*field = at::cat({this->*field, other.*field});
  for (const auto field : kRowSets) both.*field = (this->*field).followed_by(other.*field);
  both.inherited_covariance =
      inherited_covariance.numel() > 0 ? inherited_covariance : other.inherited_covariance;
  if (inherited_covariance.numel() > 0 && other.inherited_covariance.numel() > 0) {
    const Tensor share = other.inherited.count_nonzero() / both.inherited.count_nonzero();
    both.inherited_covariance = at::lerp(inherited_covariance, other.inherited_covariance, share);
  }
  return both;
}

Statistics Statistics::with(const std::map<int64_t, ClassPart>& parts) const {
  const Tensor positions = at::arange(size());
  std::vector<ClassPart> fresh;
  for (const auto& [position, part] : parts) {
    positions.mutable_data_ptr<int64_t>()[position] = size() + std::ssize(fresh);
    fresh.push_back(part);
  }
  return followed_by(of(fresh, features())).select(positions);
}

Statistics Statistics::regrouped(const ClassGroups& groups, PartLimits limits) const {
  std::vector<ClassPart> fresh = {ClassPart::empty(features())};
  std::vector<int64_t> positions;
  for (const std::vector<int64_t>& group : groups) {
    if (group.size() <= 1) {
      positions.push_back(group.empty() ? size() : group[0]);
      continue;
    }
    std::vector<ClassPart> members;
    members.reserve(group.size());
    for (const int64_t position : group) members.push_back(part(position));
    positions.push_back(size() + std::ssize(fresh));
    fresh.push_back(joined(members, limits));
  }
  return followed_by(of(fresh, features())).select(index_tensor(positions));
}

void Statistics::validate(int64_t parts) const {
  for (const auto field : kRowSets) (this->*field).validate(parts);
  for (const auto field : kColumns) {
    if ((this->*field).size(0) != parts) fail("its statistics do not match its classes");
  }
  const int64_t triangle = features() * (features() + 1) / 2;
  if ((inherited_covariance.numel() != 0 && inherited_covariance.numel() != triangle) ||
      (pulls.counts > 1).any().item<bool>() ||
      ((inherited < 0) | (counts < inherited) | (counts <= probes.counts)).any().item<bool>()) {
    fail("its statistics do not match their counts");
  }
}

Slots Statistics::slots(const std::string& name) {
  const Slots columns = {{name + ".counts", &counts},
                         {name + ".means", &means},
                         {name + ".missed", &missed},
                         {name + ".distances", &distances},
                         {name + ".inherited", &inherited},
                         {name + ".noise", &noise},
                         {name + ".inherited_covariance", &inherited_covariance}};
  return only_for_learning(on_host(of_any_length(columns)) +
                           directions.slots(name + ".directions") + probes.slots(name + ".probes") +
                           jitter.slots(name + ".jitter") + pulls.slots(name + ".pulls"));
}

}  // namespace reverie
