#include "store/download.hpp"

#include <curl/curl.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <exception>
#include <memory>
#include <thread>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "store/bundle.hpp"

namespace reverie {
namespace {

using std::chrono::milliseconds;

constexpr int kRetries = 5;
constexpr int kMostWaitFactor = 8;
constexpr std::chrono::seconds kMostRetryAfter{300};
constexpr milliseconds kTick{100};
constexpr long kPartialContent = 206;
constexpr long kRangeNotSatisfiable = 416;

/// A failure that another try may not meet.
class PassingError : public Error {
 public:
  PassingError(const std::string& message, std::optional<milliseconds> asked)
      : Error(message), wait(asked) {}

  std::optional<milliseconds> wait;
};

class Transfer {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit Transfer(const Request& request) : url_(request.url) {
    set(CURLOPT_URL, url_.c_str());
    set(CURLOPT_PROTOCOLS_STR, "http,https");
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_FAILONERROR, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    if (const auto roots = bundled_file("cacert.pem")) set(CURLOPT_CAINFO, roots->c_str());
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

  template <class Value>
  Value get(CURLINFO name) const {
    Value value{};
    curl_easy_getinfo(handle_.get(), name, &value);
    return value;
  }

  long status() const { return get<long>(CURLINFO_RESPONSE_CODE); }

  /// Of the last response.
  std::map<std::string, std::string> headers() const {
    std::map<std::string, std::string> all;
    for (curl_header* each = nullptr;
         (each = curl_easy_nextheader(handle_.get(), CURLH_HEADER, -1, each)) != nullptr;)
      all[ascii_lower(each->name)] = each->value;
    return all;
  }

  void perform(Sink sink) {
    sink_ = std::move(sink);
    set(CURLOPT_WRITEFUNCTION, receive);
    set(CURLOPT_WRITEDATA, this);
    const CURLcode result = curl_easy_perform(handle_.get());
    if (failure_) std::rethrow_exception(failure_);
    if (result == CURLE_HTTP_RETURNED_ERROR) fail_with_status();
    if (result == CURLE_OK) return;
    const std::string message =
        fmt::format("cannot download {}: {}", url_, curl_easy_strerror(result));
    // A host that cannot be reached at all is reported at once: the machine may well be offline.
    const bool was_reached = get<curl_off_t>(CURLINFO_CONNECT_TIME_T) > 0;
    const bool was_cut = result == CURLE_PARTIAL_FILE || result == CURLE_RECV_ERROR ||
                         result == CURLE_SEND_ERROR || result == CURLE_GOT_NOTHING ||
                         result == CURLE_HTTP2 || result == CURLE_HTTP2_STREAM ||
                         (result == CURLE_OPERATION_TIMEDOUT && was_reached);
    if (was_cut) throw PassingError(message, std::nullopt);
    throw Error(message);
  }

 private:
  [[noreturn]] void fail_with_status() const {
    std::map<std::string, std::string> all = headers();
    const std::string& cause = all["x-error-message"];
    const std::string message = fmt::format("cannot download {}: HTTP status {}{}", url_, status(),
                                            cause.empty() ? "" : fmt::format(" ({})", cause));
    constexpr std::array<long, 6> kPassing = {408, 429, 500, 502, 503, 504};
    const std::chrono::seconds asked(get<curl_off_t>(CURLINFO_RETRY_AFTER));
    if (!std::ranges::contains(kPassing, status()) || asked > kMostRetryAfter)
      throw HttpError(message, status());
    throw PassingError(
        message, all.contains("retry-after") ? std::optional<milliseconds>(asked) : std::nullopt);
  }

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

/// With progress, through which the caller can cancel.
void wait_for(milliseconds time, const Runtime& runtime) {
  for (milliseconds done{}; done < time; done += kTick) {
    if (runtime.on_progress) runtime.on_progress({"wait to download", done.count(), time.count()});
    std::this_thread::sleep_for(std::min(kTick, time - done));
  }
}

/// A try that brings `arrived` to a new height is not counted.
void with_retries(const Request& request, const Runtime& runtime,
                  const std::function<void()>& action, const std::function<int64_t()>& arrived) {
  int64_t most = arrived();
  for (int failures = 0;;) {
    try {
      return action();
    } catch (const PassingError& error) {
      if (arrived() > most) {
        most = arrived();
        failures = 0;
        continue;
      }
      if (failures == kRetries) throw;
      wait_for(error.wait.value_or(request.first_wait * std::min(1 << failures, kMostWaitFactor)),
               runtime);
      ++failures;
    }
  }
}

/// The part of a download that has arrived. One process has it at a time.
class PartFile {
 public:
  PartFile(fs::path path, const Runtime& runtime) : path_(std::move(path)) {
    for (;;) {
      file_.reset(std::fopen(path_.c_str(), "abe"));
      if (!file_) fail_with_errno();
      // Some cluster file systems have no locks. A spoiled file still fails its check.
      while (::flock(descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        wait_for(kTick, runtime);
      struct stat held{};
      if (::fstat(descriptor(), &held) == 0 && held.st_nlink > 0) return;
    }
  }
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile() {
    if (size() == 0) ::unlink(path_.c_str());
  }

  const fs::path& path() const { return path_; }
  int64_t size() const { return ::lseek(descriptor(), 0, SEEK_END); }

  void clear() {
    if (::ftruncate(descriptor(), 0) != 0) fail_with_errno();
  }

  void append(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size() ||
        std::fflush(file_.get()) != 0)
      fail_with_errno();
  }

  void sync() const {
    if (::fsync(descriptor()) != 0) fail_with_errno();
  }

 private:
  int descriptor() const { return ::fileno(file_.get()); }

  [[noreturn]] void fail_with_errno() const {
    fail("cannot write '{}': {}", path_.string(), std::generic_category().message(errno));
  }

  fs::path path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_{nullptr, std::fclose};
};

void fetch_rest(const Request& request, PartFile& part, const Runtime& runtime) {
  const int64_t start = part.size();
  if (start == request.size) return;
  Transfer transfer(request);
  transfer.set(CURLOPT_FOLLOWLOCATION, 1L);
  if (start > 0) transfer.set(CURLOPT_RANGE, fmt::format("{}-", start).c_str());
  std::optional<Progress> progress;
  try {
    transfer.perform([&](std::string_view bytes) {
      if (!progress) {
        if (transfer.status() != kPartialContent) part.clear();  // The server sends it all again.
        progress =
            Progress{"download " + fs::path(request.url).filename().string(), part.size(),
                     part.size() + transfer.get<curl_off_t>(CURLINFO_CONTENT_LENGTH_DOWNLOAD_T)};
      }
      part.append(bytes);
      progress->done += std::ssize(bytes);
      if (progress->total >= progress->done && runtime.on_progress) runtime.on_progress(*progress);
    });
  } catch (const HttpError& error) {
    if (error.status != kRangeNotSatisfiable) throw;
    part.clear();
    throw PassingError(error.what(), milliseconds(0));
  }
}

}  // namespace

void download(const Request& request, const fs::path& path,
              const std::function<void(const fs::path&)>& verify, const Runtime& runtime) {
  std::error_code ignored;  // PartFile names the cause.
  fs::create_directories(path.parent_path(), ignored);
  PartFile part(fs::path(path).concat(".incomplete"), runtime);
  if (fs::exists(path, ignored)) return;  // Another process was downloading it.
  for (bool trusts_earlier = part.size() > 0;; trusts_earlier = false) {
    with_retries(
        request, runtime, [&] { fetch_rest(request, part, runtime); }, [&] { return part.size(); });
    try {
      if (request.size && part.size() != request.size) {
        fail("cannot download {}: {} bytes came in place of {}; a proxy may have answered",
             request.url, part.size(), *request.size);
      }
      verify(part.path());
      break;
    } catch (const Error&) {
      part.clear();
      if (!trusts_earlier) throw;
    }
  }
  part.sync();
  replace_file(part.path(), path);
}

ResponseHead request_head(const Request& request, const Runtime& runtime) {
  ResponseHead head;
  const auto ask = [&] {
    Transfer transfer(request);
    transfer.set(CURLOPT_NOBODY, 1L);
    transfer.perform([](std::string_view) {});
    const char* redirect = transfer.get<const char*>(CURLINFO_REDIRECT_URL);
    head = {transfer.headers(), redirect == nullptr ? "" : redirect};
  };
  with_retries(request, runtime, ask, [] { return 0; });
  return head;
}

}  // namespace reverie
