#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "reverie/error.hpp"
#include "reverie/options.hpp"
#include "store/files.hpp"

namespace reverie {

/// One that fails for a cause that may pass is tried five more times.
struct Request {
  std::string url;
  std::string token = {};     ///< Sent as a bearer token, to the URL's own host only.
  long timeout_seconds = 60;  ///< Of silence.
  /// Doubles with each try, up to eight times. A server's Retry-After replaces it.
  std::chrono::milliseconds first_wait{1000};
  std::optional<std::int64_t> size = {};  ///< Of the file, if it is known.
};

class HttpError : public Error {
 public:
  HttpError(const std::string& message, long code) : Error(message), status(code) {}

  long status;
};

/// Downloads to `path`. `verify` sees the finished download first, and throws to refuse it. What
/// has arrived of a cut download stays in PATH.incomplete, and the next goes on from there.
void download(const Request& request, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime);

struct ResponseHead {
  std::map<std::string, std::string> headers;  ///< By lower-case name.
  std::string redirect;                        ///< The whole URL, or "". It is not followed.
};

ResponseHead request_head(const Request& request, const Runtime& runtime);

}  // namespace reverie
