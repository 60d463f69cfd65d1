#include "learner/operating_point.hpp"

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

constexpr double kMostBias = 1e30;
// A class that is learned once the priors add up to 1 must still be able to win.
constexpr double kLeastShareOfRest = 1e-3;

double total_of(const std::map<std::string, double>& priors) {
  double total = 0;
  for (const auto& [name, share] : priors) total += share;
  return total;
}

}  // namespace

Tensor logit_offsets(const OperatingPoint& point, const std::vector<std::string>& classes) {
  const Tensor offsets = at::zeros({std::ssize(classes)});
  if (point.priors.empty() && point.biases.empty()) return offsets;
  const auto count = static_cast<double>(classes.size());
  const double of_the_rest = std::max(1 - total_of(point.priors), kLeastShareOfRest) /
                             std::max(count - static_cast<double>(point.priors.size()), 1.0);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    const auto prior = point.priors.find(classes[i]);
    const auto bias = point.biases.find(classes[i]);
    offsets.mutable_data_ptr<float>()[i] = static_cast<float>(
        std::log(count * (prior == point.priors.end() ? of_the_rest : prior->second)) +
        (bias == point.biases.end() ? 0 : bias->second));
  }
  return offsets;
}

void validate(const OperatingPoint& point, const std::vector<std::string>& classes) {
  const auto require_class = [&](const std::string& name) {
    if (!std::ranges::contains(classes, name))
      fail<UsageError>("the model has no class '{}'; {}", name, suggest(name, classes));
  };
  for (const auto& [name, share] : point.priors) {
    require_class(name);
    if (std::isnan(share) || share <= 0 || share > 1)
      fail<UsageError>("the prior of '{}' must be above 0 and at most 1, not {}", name, share);
  }
  if (const double total = total_of(point.priors); total > 1.001)
    fail<UsageError>("the priors add up to {:.4g}, which is more than 1", total);
  for (const auto& [name, bias] : point.biases) {
    require_class(name);
    if (std::isnan(bias) || std::abs(bias) > kMostBias) fail("the bias of '{}' is {}", name, bias);
  }
  if (const double least = point.least_confidence; std::isnan(least) || least < 0 || least > 1)
    fail<UsageError>("the least confidence must be from 0 to 1, not {}", least);
}

OperatingPoint renamed(const OperatingPoint& point, const std::vector<std::string>& classes,
                       const std::vector<std::string>& names) {
  OperatingPoint next{.least_confidence = point.least_confidence};
  for (std::size_t i = 0; i < classes.size(); ++i) {
    if (names[i].empty()) continue;
    if (point.priors.contains(classes[i])) {
      double& share = next.priors[names[i]];
      share = std::min(1.0, share + point.priors.at(classes[i]));
    }
    if (point.biases.contains(classes[i])) next.biases[names[i]] = point.biases.at(classes[i]);
  }
  return next;
}

}  // namespace reverie
