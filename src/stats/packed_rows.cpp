#include "stats/packed_rows.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

constexpr double kLargestLevel = 127;

Tensor starts_of(const Tensor& counts) {
  return counts.cumsum(0) - counts;
}

/// Each row's position within its group.
Tensor ranks_within(const Tensor& counts) {
  const Tensor starts = starts_of(counts).repeat_interleave(counts, 0);
  return at::arange(starts.size(0)) - starts;
}

}  // namespace

PackedRows PackedRows::empty(int64_t groups, int64_t features) {
  return {at::empty({0, features}, at::kChar), at::empty({0}), at::zeros({groups}, at::kLong)};
}

PackedRows PackedRows::of(const Tensor& rows, Tensor counts) {
  const Tensor scales = (rows.abs().amax(1) / kLargestLevel).clamp_min(1e-30);
  return {(rows / scales.unsqueeze(1)).round_().to(at::kChar), scales, std::move(counts)};
}

Tensor PackedRows::rows_at(const Tensor& positions) const {
  return values.index_select(0, positions)
      .to(at::kFloat)
      .mul_(scales.index_select(0, positions).unsqueeze(1));
}

Tensor PackedRows::all() const {
  return values.to(at::kFloat).mul_(scales.unsqueeze(1));
}

Tensor PackedRows::owners() const {
  return at::repeat_interleave(counts);
}

PackedRows PackedRows::select(const Tensor& groups, int64_t most) const {
  const Tensor kept = counts.index_select(0, groups).clamp_max(most);
  const Tensor positions =
      starts_of(counts).index_select(0, groups).repeat_interleave(kept, 0) + ranks_within(kept);
  return {values.index_select(0, positions), scales.index_select(0, positions), kept};
}

Tensor PackedRows::padded(int64_t most) const {
  const PackedRows first = select(at::arange(counts.size(0)), most);
  return at::zeros({counts.size(0), most, values.size(1)})
      .index_put_({first.owners(), ranks_within(first.counts)}, first.all());
}

PackedRows PackedRows::followed_by(const PackedRows& other) const {
  return {at::cat({values, other.values}), at::cat({scales, other.scales}),
          at::cat({counts, other.counts})};
}

void PackedRows::validate(int64_t groups) const {
  const int64_t rows = values.size(0);
  if (counts.size(0) != groups || scales.size(0) != rows ||
      ((counts < 0) | (counts > rows)).any().item<bool>() || counts.sum().item<int64_t>() != rows) {
    fail("its rows do not match their counts");
  }
}

Slots PackedRows::slots(const std::string& name) {
  return on_host(of_any_length(
      {{name + ".values", &values}, {name + ".scales", &scales}, {name + ".counts", &counts}}));
}

}  // namespace reverie
