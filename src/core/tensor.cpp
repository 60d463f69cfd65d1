#include "core/tensor.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

const Tensor& value_for(const Slot& slot, const NamedTensors& values) {
  const auto found = values.find(slot.name);
  if (found == values.end()) fail("tensor '{}' is missing", slot.name);
  const Tensor& value = found->second;
  const bool fits = slot.any_length ? value.dim() == 1 : value.sizes() == slot.tensor->sizes();
  if (!fits || value.dtype() != slot.tensor->dtype()) {
    fail("tensor '{}' is {} {}, expected {} {}", slot.name, c10::toString(value.scalar_type()),
         value.sizes().vec(), c10::toString(slot.tensor->scalar_type()),
         slot.tensor->sizes().vec());
  }
  return value;
}

}  // namespace

NamedTensors tensors_of(const Slots& slots) {
  NamedTensors tensors;
  for (const Slot& slot : slots) tensors[slot.name] = slot.tensor->detach();
  return tensors;
}

NamedTensors snapshot(const Slots& slots) {
  NamedTensors tensors = tensors_of(slots);
  for (auto& [name, tensor] : tensors) tensor = tensor.clone();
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
  for (const Slot& slot : slots) *slot.tensor = slot.tensor->to(device);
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
