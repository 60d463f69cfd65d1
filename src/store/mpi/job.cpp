// A module of its own, loaded only under mpirun: merely loading MPI's libraries can take longer
// than all the rest of a prediction.

#include <mpi.h>

#include <algorithm>
#include <cstdlib>

#include "reverie/cluster.hpp"

namespace reverie {
namespace {

/// MPI's own handler ends the job on any error, so no call here needs checking.
class MpiJob final : public Cluster {
 public:
  MpiJob() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiJob(const MpiJob&) = delete;
  MpiJob& operator=(const MpiJob&) = delete;
  ~MpiJob() override { MPI_Finalize(); }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  std::int64_t bytes_summed() const override { return bytes_; }

  void sum(std::span<float> values) override {
    constexpr std::size_t kMostValues = 1 << 24;
    bytes_ += static_cast<std::int64_t>(values.size_bytes());
    for (std::size_t first = 0; first < values.size(); first += kMostValues) {
      const auto count = static_cast<int>(std::min(kMostValues, values.size() - first));
      MPI_Allreduce(MPI_IN_PLACE, &values[first], count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
    }
  }

  [[noreturn]] void abort(int status) override {
    MPI_Abort(MPI_COMM_WORLD, status);
    std::_Exit(status);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  std::int64_t bytes_ = 0;
};

}  // namespace
}  // namespace reverie

extern "C" reverie::Cluster* reverie_new_mpi_job() {
  return new reverie::MpiJob;
}
