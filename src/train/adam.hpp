#pragma once

#include <set>

#include "core/tensor.hpp"

namespace reverie {

/// Adam as one fused call. While it lives, and only then, its parameters want gradients.
class Adam {
 public:
  /// Takes the trainable slots.
  Adam(const Slots& state, double beta1);
  Adam(const Adam&) = delete;
  Adam& operator=(const Adam&) = delete;
  ~Adam();

  /// Applies the convolutions' gradients by Muon instead, and drops them.
  void step_convolutions(double rate, at::ScalarType precision);

  /// Applies the gradients and drops them.
  void step(double rate);

  Slots slots();

 private:
  struct Entry {
    std::string name;
    Tensor parameter;
    Tensor mean;
    Tensor square;
    Tensor steps;
    double rate_factor;
  };

  void step_group(double rate, double rate_factor);

  std::vector<Entry> entries_;
  std::set<double> rate_factors_;
  double beta1_;
};

}  // namespace reverie
