#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reverie/options.hpp"
#include "store/files.hpp"

namespace reverie {

struct Request {
  std::string url;
  std::string token = {};     ///< Sent as a bearer token, to the URL's own host only.
  long timeout_seconds = 60;  ///< Of silence.
};

/// Downloads to `path`. `verify` sees the finished download first, and throws to refuse it.
/// A failure leaves nothing behind.
void download(const Request& request, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime);

/// The headers of a HEAD request, by lower-case name, with a value for each redirect that has one.
std::map<std::string, std::vector<std::string>> response_headers(const Request& request);

}  // namespace reverie
