#include "core/tensor.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

const Tensor& value_for(const Slot& slot, const NamedTensors& values) {
  const auto found = values.find(slot.name);
  if (found == values.end()) fail("tensor '{}' is missing", slot.name);
  const Tensor& value = found->second;
  const std::size_t free = slot.any_length ? 1 : 0;
  const bool fits = value.dim() == slot.tensor->dim() &&
                    value.sizes().slice(free) == slot.tensor->sizes().slice(free);
  const bool narrow = slot.may_be_16_bits && at::isReducedFloatingType(value.scalar_type());
  if (!fits || (value.dtype() != slot.tensor->dtype() && !narrow)) {
    fail("tensor '{}' is {} {}, expected {} {}", slot.name, c10::toString(value.scalar_type()),
         value.sizes().vec(), c10::toString(slot.tensor->scalar_type()),
         slot.tensor->sizes().vec());
  }
  return value;
}

Slots flagged(Slots slots, bool Slot::* flag, bool value) {
  for (Slot& slot : slots) slot.*flag = value;
  return slots;
}

}  // namespace

Slots of_any_length(Slots slots) {
  return flagged(std::move(slots), &Slot::any_length, true);
}

Slots on_host(Slots slots) {
  return flagged(std::move(slots), &Slot::on_host, true);
}

Slots only_for_learning(Slots slots) {
  return flagged(std::move(slots), &Slot::predicts, false);
}

NamedTensors tensors_of(const Slots& slots) {
  NamedTensors tensors;
  for (const Slot& slot : slots) tensors[slot.name] = slot.tensor->detach();
  return tensors;
}

NamedTensors snapshot(const Slots& slots) {
  NamedTensors tensors = tensors_of(slots);
  for (const Slot& slot : slots) {
    if (!slot.any_length) tensors[slot.name] = slot.tensor->detach().clone();
  }
  return tensors;
}

int64_t bytes_in(const Slots& slots) {
  int64_t bytes = 0;
  for (const Slot& slot : slots) bytes += static_cast<int64_t>(slot.tensor->nbytes());
  return bytes;
}

void restore(const Slots& slots, const NamedTensors& values) {
  for (const Slot& slot : slots) {
    if (slot.any_length) {
      *slot.tensor = value_for(slot, values);
    } else {
      slot.tensor->detach().copy_(value_for(slot, values));
    }
  }
}

void adopt(const Slots& slots, const NamedTensors& values) {
  for (const Slot& slot : slots) *slot.tensor = value_for(slot, values);
}

void move_to(const Slots& slots, at::Device device) {
  for (const Slot& slot : slots) {
    if (!slot.on_host) *slot.tensor = slot.tensor->to(device);
  }
}

void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values) {
  if (sums.is_cpu()) {
    sums.index_add_(0, labels, values);
  } else {  // index_add_ adds in any order on a GPU.
    sums.index_put_({labels}, values, /*accumulate=*/true);
  }
}

void append_rows(Tensor& tensor, const Tensor& rows) {
  tensor = at::cat({tensor, rows.to(tensor.options())});
}

void pad_rows(Tensor& tensor, int64_t rows) {
  std::vector<int64_t> shape = tensor.sizes().vec();
  shape[0] = rows - shape[0];
  append_rows(tensor, at::zeros(shape, tensor.options()));
}

void repeat_first_row(Tensor& tensor, int64_t rows) {
  append_rows(tensor, tensor.slice(0, 0, 1).repeat_interleave(rows - tensor.size(0), 0));
}

}  // namespace reverie
