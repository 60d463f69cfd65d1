#include "store/download.hpp"

#include <curl/curl.h>

#include <exception>
#include <memory>

#include "core/fail.hpp"

namespace reverie {
namespace {

struct Transfer {
  CURL* handle;
  AtomicFile& file;
  const Runtime& runtime;
  Progress progress;
  std::exception_ptr failure = {};
};

std::size_t receive(char* bytes, std::size_t /*one*/, std::size_t count, void* context) {
  auto& transfer = *static_cast<Transfer*>(context);
  try {
    transfer.file.write({bytes, count});
    curl_off_t total = 0;
    curl_easy_getinfo(transfer.handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &total);
    transfer.progress.done += static_cast<std::int64_t>(count);
    transfer.progress.total = total;
    if (total > 0 && transfer.runtime.on_progress) transfer.runtime.on_progress(transfer.progress);
    return count;
  } catch (...) {  // An exception must not cross libcurl's frames.
    transfer.failure = std::current_exception();
    return 0;
  }
}

}  // namespace

void download(const std::string& url, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime) {
  std::error_code ignored;  // AtomicFile names the cause.
  fs::create_directories(path.parent_path(), ignored);
  AtomicFile file(path);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl(curl_easy_init(),
                                                                 curl_easy_cleanup);
  Transfer transfer{curl.get(), file, runtime, {"download " + path.filename().string()}};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, 30L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, 60L);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &transfer);

  const CURLcode result = curl_easy_perform(curl.get());
  if (transfer.failure) std::rethrow_exception(transfer.failure);
  if (result != CURLE_OK) fail("cannot download {}: {}", url, curl_easy_strerror(result));
  verify(file.draft());
  file.commit();
}

}  // namespace reverie
