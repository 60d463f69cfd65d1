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

/// A file's later writes are like its second, and would only make the tests slow.
bool is_third_write(int descriptor, bool writes) {
  static int last = -1;
  static int count = 0;
  count = writes && descriptor == last ? count + 1 : static_cast<int>(writes);
  last = descriptor;
  return count > 2;
}

template <class Result, class... Arguments>
Result call(const char* name, bool fail, Arguments... arguments) {
  return fail ? -1
              : reinterpret_cast<Result (*)(Arguments...)>(::dlsym(RTLD_NEXT, name))(arguments...);
}

}  // namespace

extern "C" {
ssize_t write(int descriptor, const void* bytes, size_t size) {
  return call<ssize_t>("write", !is_third_write(descriptor, true) && fails(descriptor), descriptor,
                       bytes, size);
}
int fsync(int descriptor) {
  return call<int>("fsync", !is_third_write(descriptor, false) && fails(descriptor), descriptor);
}
int rename(const char* from, const char* to) noexcept {
  return call<int>("rename", fails(from), from, to);
}
int link(const char* from, const char* to) noexcept {
  return call<int>("link", fails(from), from, to);
}
int unlink(const char* path) noexcept {
  return call<int>("unlink", fails(path), path);
}
}
