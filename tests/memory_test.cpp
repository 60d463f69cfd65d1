#include "core/memory.hpp"

#include "support/support.hpp"

namespace reverie::test {
namespace {

TEST(ControlGroup, TheTightestAncestorLimitsAJob) {
  const Scratch root;
  write_file(root / "proc/self/cgroup", "0::/slurm/job_7/step_0\n");
  write_file(root / "sys/fs/cgroup/slurm/job_7/step_0/memory.max", "max\n");
  EXPECT_EQ(control_group_limit(root / ""), std::nullopt);
  write_file(root / "sys/fs/cgroup/slurm/job_7/memory.max", "2000\n");
  write_file(root / "sys/fs/cgroup/slurm/memory.max", "9000\n");
  EXPECT_EQ(control_group_limit(root / ""), 2000);
}

TEST(ControlGroup, Version1HasItsOwnFiles) {
  const Scratch root;
  write_file(root / "proc/self/cgroup", "5:cpu,cpuacct:/other\n4:memory:/docker/1\n");
  write_file(root / "sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n");
  EXPECT_EQ(control_group_limit(root / ""), 3000);
}

}  // namespace
}  // namespace reverie::test
