// Takes the place of this folder when REVERIE_SERVER is off.

#include "core/fail.hpp"
#include "reverie/server.hpp"

namespace reverie {

struct Server::Parts {
  std::string url;
  std::string token;
};

Server::Server(const std::filesystem::path& /*model*/, const ServerOptions& /*options*/,
               const Runtime& /*runtime*/) {
  fail("cannot serve: this build has REVERIE_SERVER off");
}

Server::~Server() = default;

std::string Server::url() const {
  return parts_->url;
}

std::string Server::token() const {
  return parts_->token;
}

}  // namespace reverie
