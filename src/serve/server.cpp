// All that knows cpp-httplib.

#include "reverie/server.hpp"

#define CPPHTTPLIB_LISTEN_BACKLOG 512  // With its 5, a burst of connections waits a second.
#include <httplib.h>

#include <semaphore>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "serve/gate.hpp"
#include "serve/limits.hpp"
#include "serve/refusal.hpp"
#include "serve/routes.hpp"

namespace reverie {
namespace serving {
namespace {

using Kind = Route::Kind;

constexpr const char* kContentPolicy =
    "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'";

Request head_of(const httplib::Request& asked) {
  Request request{{asked.params.begin(), asked.params.end()}, {}, {}, {}};
  for (const auto& [name, value] : asked.headers) request.headers.emplace(ascii_lower(name), value);
  for (std::size_t i = 1; i < asked.matches.size(); ++i)
    request.path_parts.push_back(asked.matches[i]);
  return request;
}

/// Into memory, whatever the content type says: curl calls any body a form.
std::vector<std::string> read_body(const httplib::Request& asked,
                                   const httplib::ContentReader& reader, std::size_t most_bytes) {
  const auto too_large = [&] {
    return Refusal(Status::too_large,
                   fmt::format("this request can hold up to {} MiB and {} images",
                               most_bytes >> 20U, kMostImagesInRequest));
  };
  if (parse_number<std::size_t>(asked.get_header_value("Content-Length")).value_or(0) > most_bytes)
    throw too_large();
  std::vector<std::string> files;
  std::size_t bytes = 0;
  const auto start_file = [&](const auto&... /*part*/) {
    files.emplace_back();
    return files.size() <= kMostImagesInRequest;
  };
  const auto receive = [&](const char* data, std::size_t size) {
    files.back().append(data, size);
    bytes += size;
    return bytes <= most_bytes;
  };
  const bool is_whole = asked.is_multipart_form_data() ? reader(start_file, receive)
                                                       : start_file() && reader(receive);
  if (bytes > most_bytes || files.size() > kMostImagesInRequest) throw too_large();
  if (!is_whole)
    throw Refusal(Status::bad_request, "the body is cut short, or is not as its headers say");
  return files;
}

void refuse(httplib::Response& response, Status status, const std::string& cause) {
  response.status = static_cast<int>(status);
  if (status == Status::unauthorized) response.set_header("WWW-Authenticate", "Bearer");
  if (status == Status::too_many_requests || status == Status::unavailable)
    response.set_header("Retry-After", "1");
  const Reply reply = Reply::of({{"error", cause}});
  response.set_content(reply.body, reply.type);
}

void respond(httplib::Response& response, const std::function<Reply()>& answer) try {
  Reply reply = answer();
  response.status = 200;
  for (const auto& [name, value] : reply.headers) response.set_header(name, value);
  response.set_content(std::move(reply.body), reply.type);
} catch (const Refusal& error) {
  refuse(response, error.status(), error.what());
} catch (const UsageError& error) {
  refuse(response, Status::bad_request, error.what());
} catch (const BusyError& error) {
  refuse(response, Status::unavailable, error.what());
} catch (const Error& error) {
  refuse(response, Status::unprocessable, error.what());
} catch (const std::exception& error) {
  const std::string cause = error.what();  // LibTorch appends a backtrace.
  refuse(response, Status::failed, cause.substr(0, cause.find('\n')));
}

/// One of a limited number of places for requests that are under way.
class Place {
 public:
  explicit Place(std::counting_semaphore<>& places) : places_(places) {
    if (!places.try_acquire())
      throw Refusal(Status::too_many_requests,
                    "too many requests are waiting; try again in a moment");
  }
  Place(const Place&) = delete;
  Place& operator=(const Place&) = delete;
  ~Place() { places_.release(); }

 private:
  std::counting_semaphore<>& places_;
};

}  // namespace
}  // namespace serving

using namespace serving;

struct Server::Parts {
  Parts(const std::filesystem::path& model, const ServerOptions& options, const Runtime& runtime)
      : gate(options), service{model.stem(), {model, options.learner, runtime}} {}

  void add(const Route& route);
  void configure();
  void listen(const ServerOptions& options);

  Gate gate;
  Service service;
  std::counting_semaphore<> prediction_places{kMostPredictionsAtOnce};
  std::counting_semaphore<> change_places{kMostChangesAtOnce};
  httplib::Server http;
  std::string url;
  std::jthread listener;
};

void Server::Parts::add(const Route& route) {
  const auto handle = [this, route](const httplib::Request& asked, httplib::Response& response,
                                    const httplib::ContentReader* reader) {
    const auto start = std::chrono::steady_clock::now();
    respond(response, [&] {
      Request request = head_of(asked);
      gate.require_own_host(request);
      if (route.kind == Kind::open) return route.answer(std::move(request));
      gate.admit(request);
      const bool changes = route.kind == Kind::change;
      const Place place(changes ? change_places : prediction_places);
      if (reader != nullptr)
        request.files =
            read_body(asked, *reader, changes ? kMostBytesToLearn : kMostBytesToPredict);
      return route.answer(std::move(request));
    });
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    service.metrics.add_request(route.name, response.status, taken.count());
  };
  if (route.kind == Kind::open || route.kind == Kind::read) {
    http.Get(route.pattern, [=](const httplib::Request& asked, httplib::Response& response) {
      handle(asked, response, nullptr);
    });
    return;
  }
  http.Post(route.pattern,
            [=](const httplib::Request& asked, httplib::Response& response,
                const httplib::ContentReader& reader) { handle(asked, response, &reader); });
  // The library takes this way for a request without a body.
  http.Post(route.pattern, [=](const httplib::Request& asked, httplib::Response& response) {
    handle(asked, response, nullptr);
  });
}

void Server::Parts::configure() {
  for (const auto& routes : {own_routes(service), inference_routes(service)}) {
    for (const Route& route : routes) add(route);
  }
  // Without this, the library would read a stranger's body into memory before it says so.
  const auto no_route = [](const httplib::Request& /*asked*/, httplib::Response& response,
                           const httplib::ContentReader& /*reader*/) {
    response.status = static_cast<int>(Status::not_found);
  };
  http.Post(".*", no_route).Put(".*", no_route).Patch(".*", no_route).Delete(".*", no_route);
  http.set_error_handler([](const httplib::Request& /*asked*/, httplib::Response& response) {
    if (!response.body.empty()) return;
    const auto status = static_cast<Status>(response.status);
    refuse(response, status,
           status == Status::not_found ? "there is no such route for this method; see /openapi.json"
                                       : "the request is not valid HTTP, or is too large");
  });
  http.set_default_headers({{"Content-Security-Policy", kContentPolicy},
                            {"Cross-Origin-Resource-Policy", "same-origin"},
                            {"X-Content-Type-Options", "nosniff"},
                            {"Referrer-Policy", "no-referrer"},
                            {"Cache-Control", "no-store"}});
  http.set_payload_max_length(kMostBytesToLearn);
  http.set_tcp_nodelay(true);
  http.set_keep_alive_max_count(1000);
  http.new_task_queue = [] { return new httplib::ThreadPool(kConnections); };
  // The library's default lets a second server share the port, and take half the requests.
  http.set_socket_options([](socket_t socket) {
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
}

void Server::Parts::listen(const ServerOptions& options) {
  int port = options.port;
  if (port == 0) {
    port = http.bind_to_any_port(options.host);
  } else if (!http.bind_to_port(options.host, port)) {
    port = -1;
  }
  if (port < 0)
    fail("cannot listen on port {} of '{}': it is in use, or the address is not this machine's",
         options.port, options.host);
  url = fmt::format("http://{}:{}",
                    options.host.contains(':') ? "[" + options.host + "]" : options.host, port);
  listener = std::jthread([this] { http.listen_after_bind(); });
  while (!http.is_running()) std::this_thread::yield();
}

Server::Server(const std::filesystem::path& model, const ServerOptions& options,
               const Runtime& runtime)
    : parts_(std::make_unique<Parts>(model, options, runtime)) {
  if (!parts_->gate.is_loopback() && runtime.on_warning)
    runtime.on_warning(
        "other machines can reach this server, and HTTP is not encrypted; beyond a network that "
        "you trust, put it behind a TLS proxy");
  parts_->configure();
  parts_->listen(options);
}

Server::~Server() {
  parts_->http.stop();
}

std::string Server::url() const {
  return parts_->url;
}

std::string Server::token() const {
  return parts_->gate.token();
}

}  // namespace reverie
