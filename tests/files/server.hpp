#pragma once

#include <mutex>
#include <thread>

#include "support/support.hpp"

namespace reverie::test {

struct Reply {
  std::string body;
  std::string headers = {};  ///< Each ends in CRLF.
  std::string status = "200 OK";
  std::size_t cut = 0;  ///< Bytes of the body that are promised and never sent.
};

struct Asked {
  std::string method;
  std::string path;
  std::string text;  ///< The whole request.

  /// The rest of `whole` if a range was asked for, and else all of it.
  Reply answer_range(Reply whole) const;
};

/// An HTTP server on loopback.
class Server {
 public:
  explicit Server(std::function<Reply(const Asked&)> reply);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  const std::string& url() const { return url_; }

  /// All that clients have sent.
  std::string requests() const;

 private:
  void serve(int client);

  std::function<Reply(const Asked&)> reply_;
  int listener_;
  std::string url_;
  mutable std::mutex mutex_;
  std::string requests_;
  std::thread thread_;
};

/// Gives a test caches of its own, and puts the environment back after it.
class WithOwnCaches : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;
  void set(const std::string& name, const std::string& value);

  const Scratch scratch_;

 private:
  std::map<std::string, std::string> before_;
};

}  // namespace reverie::test
