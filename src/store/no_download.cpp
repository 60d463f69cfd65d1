// Takes the place of download.cpp when REVERIE_DOWNLOADS is off.

#include "core/fail.hpp"
#include "store/download.hpp"

namespace reverie {

void download(const std::string& url, const fs::path& /*path*/,
              const std::function<void(const fs::path&)>& /*verify*/, const Runtime& /*runtime*/) {
  fail("cannot download {}: this build has REVERIE_DOWNLOADS off", url);
}

}  // namespace reverie
