#include "store/download.hpp"

#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "files/helpers.hpp"

namespace reverie::test {
namespace {

/// Answers one request on loopback with `body`, claiming `missing` more bytes than it sends.
class OneReply {
 public:
  OneReply(const std::string& status, const std::string& body, std::size_t missing = 0)
      : listener_(::socket(AF_INET, SOCK_STREAM, 0)) {
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    if (::bind(listener_, generic, size) != 0 || ::listen(listener_, 1) != 0) fail("cannot listen");
    ::getsockname(listener_, generic, &size);
    url = fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
    const std::string reply = fmt::format("HTTP/1.1 {}\r\nContent-Length: {}\r\n\r\n{}", status,
                                          body.size() + missing, body);
    thread_ = std::thread([this, reply] {
      const int client = ::accept(listener_, nullptr, nullptr);
      std::array<char, 4096> request{};
      ::recv(client, request.data(), request.size(), 0);
      ::send(client, reply.data(), reply.size(), MSG_NOSIGNAL);
      ::close(client);
    });
  }

  ~OneReply() {
    ::shutdown(listener_, SHUT_RDWR);
    thread_.join();
    ::close(listener_);
  }

  std::string url;

 private:
  int listener_;
  std::thread thread_;
};

class Download : public testing::Test {
 protected:
  void SetUp() override {
    set("no_proxy", "127.0.0.1");
    set("XDG_CACHE_HOME", scratch_ / "cache");
    set("REVERIE_DATA", scratch_ / "data");
  }

  void TearDown() override {
    for (const auto& [name, value] : before_) ::setenv(name.c_str(), value.c_str(), 1);
  }

  void set(const std::string& name, const std::string& value) {
    before_.emplace(name, environment(name.c_str()));
    ::setenv(name.c_str(), value.c_str(), 1);
  }

  void fetch(const OneReply& server) const {
    download({server.url}, scratch_ / "cache/file", [](const fs::path&) {}, {});
  }

  const Scratch scratch_;
  std::map<std::string, std::string> before_;
};

TEST_F(Download, SavesAWholeFile) {
  fetch(OneReply("200 OK", "hello"));
  EXPECT_EQ(read_file(scratch_ / "cache/file"), "hello");
}

TEST_F(Download, AFailedOrCutOneLeavesNothing) {
  EXPECT_TRUE(fails_with("cannot download", [&] { fetch(OneReply("404 Not Found", "no")); }));
  EXPECT_TRUE(fails_with("cannot download", [&] { fetch(OneReply("200 OK", "hel", 2)); }));
  EXPECT_TRUE(fs::is_empty(scratch_ / "cache"));
}

TEST_F(Download, AKnownSetMustMatchItsChecksum) {
  if (fs::exists("/usr/share/datasets/mnist")) GTEST_SKIP() << "MNIST is installed";
  const OneReply server("200 OK", "not the labels");
  set("REVERIE_MIRROR", server.url);
  EXPECT_TRUE(fails_with("checksum", [] { Dataset::open("mnist:test"); }));
  EXPECT_TRUE(fs::is_empty(scratch_ / "cache/reverie/mnist"));
}

TEST_F(Download, AKnownSetOnDiskNeedsNone) {
  write_file(scratch_ / "data/mnist/t10k-images-idx3-ubyte",
             idx_bytes(pictures("a", 2).squeeze(3)));
  write_file(scratch_ / "data/mnist/t10k-labels-idx1-ubyte", idx_bytes(index_tensor({4, 4})));
  EXPECT_EQ(Dataset::open("mnist:test").classes(), (std::vector<ClassCount>{{"4", 2}}));
  EXPECT_TRUE(fails_with("did you mean 'mnist:test'", [] { Dataset::open("mnist:tset"); }));
}

}  // namespace
}  // namespace reverie::test
