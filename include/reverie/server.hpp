#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "reverie/options.hpp"

namespace reverie {

struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8470;          ///< 0 takes a free one.
  std::string token = {};   ///< Empty draws a random one.
  double most_rate = 1000;  ///< Requests a second, from all clients together.
  /// As for Learner::configure(), for the model that it creates or finds.
  LearnerOptions learner = {};
};

/// Serves a model file over HTTP, on threads of its own, until it is destroyed. The first lesson
/// creates the file if there is none. `Runtime::on_warning` may be called from any thread.
class Server {
 public:
  /// Returns once it answers requests.
  Server(const std::filesystem::path& model, const ServerOptions& options = {},
         const Runtime& runtime = {});
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  std::string url() const;
  std::string token() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace reverie
