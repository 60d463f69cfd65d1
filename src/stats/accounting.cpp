#include "stats/accounting.hpp"

#include <cmath>
#include <numbers>
#include <utility>

namespace reverie {
namespace {

double normal_share_below(double value) {
  return std::erfc(-value / std::numbers::sqrt2) / 2;
}

double delta_of(double mu, double epsilon) {
  // Where the second term underflows, this errs towards a larger delta.
  return normal_share_below((mu / 2) - (epsilon / mu)) -
         std::exp(epsilon + std::log(normal_share_below((-mu / 2) - (epsilon / mu))));
}

/// The two sides of the point at which `is_above` turns true.
template <class Test>
std::pair<double, double> bisect(Test is_above) {
  double low = 1e-9;
  double high = 1e12;
  for (int step = 0; step < 64; ++step) {
    const double middle = std::sqrt(low * high);
    (is_above(middle) ? high : low) = middle;
  }
  return {low, high};
}

}  // namespace

double gaussian_mu(double epsilon, double delta) {
  return bisect([&](double mu) { return delta_of(mu, epsilon) > delta; }).first;
}

double gaussian_epsilon(double mu, double delta) {
  return bisect([&](double epsilon) { return delta_of(mu, epsilon) <= delta; }).second;
}

}  // namespace reverie
