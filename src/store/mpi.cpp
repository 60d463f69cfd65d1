#include <ATen/Parallel.h>
#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/cluster.hpp"
#include "store/files.hpp"

namespace reverie {
namespace {

int number_in(const char* variable) {
  return parse_number<int>(environment(variable)).value_or(0);
}

/// Open MPI binds each of a few ranks to one core, and leaves the other cores idle. This shares out
/// all those that its launcher may use.
void take_share_of_cores() {
  cpu_set_t launchers{};
  cpu_set_t own{};
  if (::sched_getaffinity(::getppid(), sizeof launchers, &launchers) != 0 ||
      ::sched_getaffinity(0, sizeof own, &own) != 0)
    return;
  const int share =
      std::max(1, CPU_COUNT(&launchers) / std::max(1, number_in("OMPI_COMM_WORLD_LOCAL_SIZE")));
  if (CPU_COUNT(&own) < share) ::sched_setaffinity(0, sizeof launchers, &launchers);
  if (environment("OMP_NUM_THREADS").empty()) at::set_num_threads(share);
}

}  // namespace

std::shared_ptr<Cluster> join_mpi_job() {
  const bool under_mpirun = number_in("OMPI_COMM_WORLD_SIZE") > 1;
  // Slurm gives each task its own cores. Its tasks can reach each other only through PMIx.
  const bool under_srun =
      number_in("SLURM_STEP_NUM_TASKS") > 1 && !environment("PMIX_RANK").empty();
  if (!under_mpirun && !under_srun) return nullptr;
  void* module = ::dlopen("libreverie_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr)
    fail("cannot run under mpirun or srun without a build that has REVERIE_MPI on: {}",
         ::dlerror());
  if (under_mpirun) take_share_of_cores();
  return std::shared_ptr<Cluster>(
      reinterpret_cast<Cluster* (*)()>(::dlsym(module, "reverie_new_mpi_job"))());
}

}  // namespace reverie
