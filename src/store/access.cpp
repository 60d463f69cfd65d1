#include "store/access.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace reverie {
namespace {

constexpr auto kSameOwner = static_cast<uid_t>(-1);
constexpr mode_t kOwnersOwn = S_IRUSR | S_IWUSR;

/// For a file in another group than the one that `mode` was meant for.
mode_t without_group(mode_t mode) {
  return mode & (S_IRWXU | S_IRWXO | ((mode & S_IRWXO) << 3U));
}

}  // namespace

Access Access::of(const std::filesystem::path& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) return {};
  return {status.st_mode & 0777U, status.st_gid, status.st_uid};
}

Access Access::shared_with(const Access& other) const {
  const bool two_groups = group && other.group && group != other.group;
  return {mode & (kOwnersOwn | (two_groups ? without_group(other.mode) : other.mode)),
          group ? group : other.group};
}

Access Access::for_output(const std::filesystem::path& path) const {
  const Access existing = of(path);
  Access result = existing.shared_with(*this);
  result.owner = existing.owner;
  return result;
}

int Access::create(const std::filesystem::path& path) const {
  const int descriptor = ::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                                owner ? kOwnersOwn : mode & 0666U);
  if (descriptor >= 0) apply(descriptor);
  return descriptor;
}

void Access::apply(int descriptor) const {
  struct stat status{};
  if (!group || ::fstat(descriptor, &status) != 0) return;
  const mode_t wanted = owner ? mode : status.st_mode & 0777U;
  // Only root can give a file away, and some file systems have neither owners nor modes.
  const bool in_group = ::fchown(descriptor, owner.value_or(kSameOwner), *group) == 0 ||
                        ::fchown(descriptor, kSameOwner, *group) == 0 || status.st_gid == *group;
  ::fchmod(descriptor, in_group ? wanted : without_group(wanted));
}

}  // namespace reverie
