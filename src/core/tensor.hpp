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
  /// A vector that is never written to, and whose length is not known ahead.
  bool any_length = false;
};

using Slots = std::vector<Slot>;

inline Slots operator+(Slots left, const Slots& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

/// The slots' tensors, sharing their memory.
NamedTensors tensors_of(const Slots& slots);

/// Copies of the slots' tensors.
NamedTensors snapshot(const Slots& slots);

int64_t bytes_in(const Slots& slots);

/// Copies values into the slots. Throws if one is missing or has another shape or type.
void restore(const Slots& slots, const NamedTensors& values);

/// The same, but the slots share the values' memory.
void adopt(const Slots& slots, const NamedTensors& values);

void move_to(const Slots& slots, at::Device device);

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
