#include "store/download.hpp"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {
namespace {

class Transfer {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Transfer(const Request& request) : url_(request.url) {
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_FOLLOWLOCATION, 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"}) {
      if (const std::string bundle = environment(name); !bundle.empty()) {
        set(CURLOPT_CAINFO, bundle.c_str());
      }
    }
  }

  template <class Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_.get(), option, value);
  }

  curl_off_t length() const {
    curl_off_t bytes = 0;
    curl_easy_getinfo(handle_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &bytes);
    return bytes;
  }

  /// `function` and `data` choose what goes to `sink`: the body or the headers.
  void perform(CURLoption function, CURLoption data, Sink sink) {
    sink_ = std::move(sink);
    set(function, receive);
    set(data, this);
    const CURLcode result = curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (result == CURLE_HTTP_RETURNED_ERROR) {
      long status = 0;
      curl_easy_getinfo(handle_.get(), CURLINFO_RESPONSE_CODE, &status);
      fail("cannot download {}: HTTP status {}", url_, status);
    }
    if (result != CURLE_OK) fail("cannot download {}: {}", url_, curl_easy_strerror(result));
  }

 private:
  static std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* self) {
    auto& transfer = *static_cast<Transfer*>(self);
    try {
      transfer.sink_({bytes, count});
      return count;
    } catch (...) {  // An exception must not cross libcurl's frames.
      transfer.failure_ = std::current_exception();
      return 0;
    }
  }

  std::string url_;
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle_{curl_easy_init(), curl_easy_cleanup};
  Sink sink_;
  std::exception_ptr failure_;
};

}  // namespace

void download(const Request& request, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime) {
  std::error_code ignored;  // AtomicFile names the cause.
  fs::create_directories(path.parent_path(), ignored);
  AtomicFile file(path);
  Transfer transfer(request);
  Progress progress{"download " + fs::path(request.url).filename().string()};
  transfer.perform(CURLOPT_WRITEFUNCTION, CURLOPT_WRITEDATA, [&](std::string_view bytes) {
    file.write(bytes);
    progress.done += std::ssize(bytes);
    progress.total = transfer.length();
    if (progress.total > 0 && runtime.on_progress) runtime.on_progress(progress);
  });
  verify(file.draft());
  file.commit();
}

std::map<std::string, std::vector<std::string>> response_headers(const Request& request) {
  std::map<std::string, std::vector<std::string>> headers;
  Transfer transfer(request);
  transfer.set(CURLOPT_NOBODY, 1L);
  transfer.perform(CURLOPT_HEADERFUNCTION, CURLOPT_HEADERDATA, [&](std::string_view line) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) return;
    headers[ascii_lower(std::string(line.substr(0, colon)))].emplace_back(
        trim(line.substr(colon + 1)));
  });
  return headers;
}

}  // namespace reverie
