#pragma once

#include <cstdint>
#include <memory>
#include <span>

namespace reverie {

/// Processes that make the same calls on the same data, and share the work. Given as
/// Runtime::cluster, it makes `learn` shard its batches and `run_experiment` its runs.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;

  /// Replaces each value by its sum over all ranks. Returns once all have called it.
  virtual void sum(std::span<float> values) = 0;

  /// The bytes of all the values that this rank has given to sum().
  virtual std::int64_t bytes_summed() const = 0;

  void wait_for_all() {
    float nothing = 0;
    sum({&nothing, 1});
  }

  /// Ends every rank.
  [[noreturn]] virtual void abort(int status) = 0;
};

/// The MPI job that this process is part of, or null if `mpirun` did not start it among others.
std::shared_ptr<Cluster> join_mpi_job();

}  // namespace reverie
