#include "store/bundle.hpp"

#include <dlfcn.h>
#include <link.h>

namespace reverie {

std::optional<std::filesystem::path> bundled_file(std::string_view name) {
  static const char kInThisBinary = 0;
  Dl_info symbol;
  link_map* binary = nullptr;
  if (::dladdr1(&kInThisBinary, &symbol, reinterpret_cast<void**>(&binary), RTLD_DL_LINKMAP) == 0) {
    return std::nullopt;
  }
  // Only a shared library has a name here.
  const char* own = *binary->l_name == '\0' ? "/proc/self/exe" : binary->l_name;
  std::error_code error;
  auto file = std::filesystem::canonical(own, error).parent_path() / "reverie-bundle" / name;
  if (error || !std::filesystem::exists(file, error)) return std::nullopt;
  return file;
}

}  // namespace reverie
