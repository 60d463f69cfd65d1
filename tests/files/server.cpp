#include "files/server.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/text.hpp"

namespace reverie::test {

Reply Asked::answer_range(Reply whole) const {
  const std::string key = "Range: bytes=";
  const std::size_t found = text.find(key);
  if (found == std::string::npos) return whole;
  const std::size_t first = std::stoul(text.substr(found + key.size()));
  whole.headers += fmt::format("Content-Range: bytes {}-{}/{}\r\n", first, whole.body.size() - 1,
                               whole.body.size());
  return {whole.body.substr(first), whole.headers, "206 Partial Content"};
}

Server::Server(std::function<Reply(const Asked&)> reply)
    : reply_(std::move(reply)), listener_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 4) != 0) fail("cannot listen");
  ::getsockname(listener_, generic, &size);
  url_ = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  thread_ = std::thread([this] {
    for (int client = 0; (client = ::accept(listener_, nullptr, nullptr)) >= 0; ::close(client)) {
      serve(client);
    }
  });
}

Server::~Server() {
  ::shutdown(listener_, SHUT_RDWR);
  thread_.join();
  ::close(listener_);
}

std::string Server::requests() const {
  const std::scoped_lock lock(mutex_);
  return requests_;
}

void Server::serve(int client) {
  std::string request;
  for (char letter = 0; !request.ends_with("\r\n\r\n"); request += letter) {
    if (::recv(client, &letter, 1, 0) != 1) return;
  }
  const std::scoped_lock lock(mutex_);
  requests_ += request;
  const auto words = split(request, ' ');
  const Reply reply = reply_({std::string(words.at(0)), std::string(words.at(1)), request});
  const std::string sent =
      request.starts_with("HEAD") ? "" : reply.body.substr(0, reply.body.size() - reply.cut);
  const std::string text =
      fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}",
                  reply.status, reply.body.size(), reply.headers, sent);
  ::send(client, text.data(), text.size(), MSG_NOSIGNAL);
}

void WithOwnCaches::SetUp() {
  set("no_proxy", "127.0.0.1");
  set("XDG_CACHE_HOME", scratch_ / "cache");
  set("REVERIE_DATA", scratch_ / "data");
  set("HF_HUB_OFFLINE", "1");
  for (const char* name :
       {"HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH",
        "HF_HUB_DISABLE_IMPLICIT_TOKEN", "HUGGING_FACE_HUB_TOKEN", "TRANSFORMERS_OFFLINE"}) {
    set(name, "");
  }
}

void WithOwnCaches::TearDown() {
  for (const auto& [name, value] : before_) ::setenv(name.c_str(), value.c_str(), 1);
}

void WithOwnCaches::set(const std::string& name, const std::string& value) {
  before_.emplace(name, environment(name.c_str()));
  ::setenv(name.c_str(), value.c_str(), 1);
}

}  // namespace reverie::test
