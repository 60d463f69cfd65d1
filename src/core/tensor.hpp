#pragma once

#include <ATen/ATen.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace reverie {

using at::Tensor;
using std::int64_t;

using NamedTensors = std::map<std::string, Tensor>;

/// Where one named tensor of a network or method lives, so that it can be saved or replaced.
struct Slot {
  std::string name;
  Tensor* tensor = nullptr;
  bool trainable = false;
  double rate_factor = 1;  ///< Multiplies the learning rate.
  /// Never written to, only replaced, and of a number of rows that is not known ahead.
  bool any_length = false;
  bool may_be_16_bits = false;  ///< An fp32 tensor that may also be held in fp16 or bf16.
  bool on_host = false;         ///< Stays on the CPU, whatever the device.
  bool predicts = true;         ///< False if only learning needs it.
};

using Slots = std::vector<Slot>;

inline Slots operator+(Slots left, const Slots& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

// Each sets one field of all the slots.
Slots of_any_length(Slots slots);
Slots on_host(Slots slots);
Slots only_for_learning(Slots slots);

/// The slots' tensors, sharing their memory.
NamedTensors tensors_of(const Slots& slots);

/// The slots' tensors as they are now: copies, of those that can be written to.
NamedTensors snapshot(const Slots& slots);

int64_t bytes_in(const Slots& slots);

/// Copies values into the slots. Throws if one is missing or has another shape or type.
void restore(const Slots& slots, const NamedTensors& values);

/// The same, but the slots share the values' memory.
void adopt(const Slots& slots, const NamedTensors& values);

void move_to(const Slots& slots, at::Device device);

/// Adds each row of `values` to the row of `sums` that its label names, in a fixed order.
void add_by_class(const Tensor& sums, const Tensor& labels, const Tensor& values);

/// `rows` under the rows that `tensor` has, on its device.
void append_rows(Tensor& tensor, const Tensor& rows);

/// Extends `tensor` with rows of zeros until it has `rows`.
void pad_rows(Tensor& tensor, int64_t rows);

/// Appends copies of row 0 until `tensor` has `rows`.
void repeat_first_row(Tensor& tensor, int64_t rows);

/// A CPU tensor on `device`, without waiting for the device's earlier work.
inline Tensor upload(const Tensor& tensor, at::Device device) {
  return tensor.to(device, tensor.scalar_type(), /*non_blocking=*/!device.is_cpu());
}

/// A CPU tensor of the indices.
inline Tensor index_tensor(const std::vector<int64_t>& indices) {
  return at::tensor(at::ArrayRef<int64_t>(indices), at::kLong);
}

}  // namespace reverie
