#include <ATen/Parallel.h>
#include <dlfcn.h>

#include <algorithm>
#include <thread>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "reverie/cluster.hpp"
#include "store/files.hpp"

namespace reverie {

std::shared_ptr<Cluster> join_mpi_job() {
  const auto number = [](const char* variable) {
    return std::max(1, parse_number<int>(environment(variable)).value_or(1));
  };
  if (number("OMPI_COMM_WORLD_SIZE") == 1) return nullptr;
  void* module = ::dlopen("libreverie_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  if (module == nullptr)
    fail("cannot run under mpirun without a build that has REVERIE_MPI on: {}", ::dlerror());
  const int fair_share =
      static_cast<int>(std::thread::hardware_concurrency()) / number("OMPI_COMM_WORLD_LOCAL_SIZE");
  at::set_num_threads(std::clamp(fair_share, 1, at::get_num_threads()));
  return std::shared_ptr<Cluster>(
      reinterpret_cast<Cluster* (*)()>(::dlsym(module, "reverie_new_mpi_job"))());
}

}  // namespace reverie
