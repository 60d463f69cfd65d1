#include "metrics/forgetting.hpp"

#include <algorithm>
#include <numeric>

namespace reverie {

double average_accuracy(const AccuracyMatrix& matrix) {
  return std::reduce(matrix.back().begin(), matrix.back().end()) /
         static_cast<double>(matrix.size());
}

double forgetting(const AccuracyMatrix& matrix) {
  const std::size_t earlier = matrix.size() - 1;
  double lost = 0;
  for (std::size_t task = 0; task < earlier; ++task) {
    double best = 0;
    for (std::size_t after = task; after < earlier; ++after) {
      best = std::max(best, matrix[after][task]);
    }
    lost += best - matrix.back()[task];
  }
  return lost / static_cast<double>(earlier);
}

double backward_transfer(const AccuracyMatrix& matrix) {
  const std::size_t earlier = matrix.size() - 1;
  double gained = 0;
  for (std::size_t task = 0; task < earlier; ++task) {
    gained += matrix.back()[task] - matrix[task][task];
  }
  return gained / static_cast<double>(earlier);
}

double retention(const AccuracyMatrix& matrix) {
  return 1 - (matrix.front()[0] - matrix.back()[0]);
}

}  // namespace reverie
