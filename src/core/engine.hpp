#pragma once

#include <string>

#include "core/tensor.hpp"
#include "reverie/options.hpp"

namespace reverie {

class CheckpointFile;

/// A Runtime, checked and resolved for this machine.
class Engine {
 public:
  explicit Engine(Runtime runtime = {});

  at::Device device() const { return device_; }
  /// The type of activations. Weights, statistics and losses are always fp32 or wider.
  at::ScalarType activations() const { return activations_; }
  bool fused() const { return runtime_.fused; }

  const Runtime& runtime() const { return runtime_; }

  int64_t rank() const;
  int64_t ranks() const;

  /// Replaces each tensor by its sum over the ranks, times `factor`, in fp32.
  void sum_over_ranks(const std::vector<Tensor>& tensors, double factor = 1) const;

  void report(const Progress& progress) const;
  void warn(const std::string& message) const;

  /// Fails with `message`, or only warns if unreadable images are to be skipped.
  void unreadable(const std::string& message) const;

  CheckpointFile* checkpoint = nullptr;  ///< Of the task that is being learned, if it has one.

 private:
  Runtime runtime_;
  at::Device device_;
  at::ScalarType activations_;
};

}  // namespace reverie
