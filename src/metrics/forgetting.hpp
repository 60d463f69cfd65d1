#pragma once

#include <vector>

namespace reverie {

/// [i][j] is the accuracy on task j after learning task i. It is square.
using AccuracyMatrix = std::vector<std::vector<double>>;

/// The mean over tasks, after the last.
double average_accuracy(const AccuracyMatrix& matrix);

// These need two tasks or more.

/// How far the earlier tasks end below their best since they were learned, on average.
double forgetting(const AccuracyMatrix& matrix);

/// How far the earlier tasks end above their accuracy when just learned, on average.
double backward_transfer(const AccuracyMatrix& matrix);

/// The EWGN paper's: 1 less the accuracy that the first task has lost.
double retention(const AccuracyMatrix& matrix);

}  // namespace reverie
