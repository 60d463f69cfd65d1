// Takes the place of download.cpp when REVERIE_DOWNLOADS is off.

#include "core/fail.hpp"
#include "store/download.hpp"

namespace reverie {

ResponseHead request_head(const Request& request, const Runtime& /*runtime*/) {
  fail("cannot download {}: this build has REVERIE_DOWNLOADS off", request.url);
}

void download(const Request& request, const fs::path& /*path*/,
              const std::function<void(const fs::path&)>& /*verify*/, const Runtime& runtime) {
  request_head(request, runtime);
}

}  // namespace reverie
