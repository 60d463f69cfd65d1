// Preloaded into the command, it breaks call number FAULT_AT among those that store a model: by a
// kill if FAULT_KILLS is set, and else as a full disk would.

#include <dlfcn.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

bool fails(const std::string& path) {
  static const char* const chosen = std::getenv("FAULT_AT");
  static int calls = 0;
  if (chosen == nullptr || path.find("faulty") == std::string::npos || ++calls != std::stoi(chosen))
    return false;
  std::fputs("fault\n", stderr);
  if (std::getenv("FAULT_KILLS") != nullptr) std::raise(SIGKILL);
  errno = ENOSPC;
  return true;
}

bool fails(int descriptor) {
  std::error_code ignored;
  return fails(
      std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored));
}

template <class Result, class First, class... Rest>
Result call(const char* name, First first, Rest... rest) {
  return fails(first) ? -1
                      : reinterpret_cast<Result (*)(First, Rest...)>(::dlsym(RTLD_NEXT, name))(
                            first, rest...);
}

}  // namespace

extern "C" {
ssize_t write(int descriptor, const void* bytes, size_t size) {
  return call<ssize_t>("write", descriptor, bytes, size);
}
int fsync(int descriptor) {
  return call<int>("fsync", descriptor);
}
int rename(const char* from, const char* to) noexcept {
  return call<int>("rename", from, to);
}
int link(const char* from, const char* to) noexcept {
  return call<int>("link", from, to);
}
int unlink(const char* path) noexcept {
  return call<int>("unlink", path);
}
}
