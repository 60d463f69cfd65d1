// Takes the place of download.cpp when REVERIE_DOWNLOADS is off.

#include "core/fail.hpp"
#include "store/download.hpp"

namespace reverie {

std::map<std::string, std::vector<std::string>> response_headers(const Request& request) {
  fail("cannot download {}: this build has REVERIE_DOWNLOADS off", request.url);
}

void download(const Request& request, const fs::path& /*path*/,
              const std::function<void(const fs::path&)>& /*verify*/, const Runtime& /*runtime*/) {
  response_headers(request);
}

}  // namespace reverie
