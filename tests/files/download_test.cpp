#include "store/download.hpp"

#include "files/helpers.hpp"
#include "files/server.hpp"

namespace reverie::test {
namespace {

using std::chrono::milliseconds;

class Download : public WithOwnCaches {
 protected:
  /// Gives each reply in turn, and then the last for ever. Returns the requests.
  std::string fetch(const std::vector<Reply>& replies, bool serves_ranges = true,
                    milliseconds first_wait = {}) const {
    std::size_t count = 0;
    const Server server([&](const Asked& asked) {
      const Reply& reply = replies[std::min(count++, replies.size() - 1)];
      return serves_ranges ? asked.answer_range(reply) : reply;
    });
    download({.url = server.url(), .first_wait = first_wait, .size = 5}, file_,
             [](const fs::path&) {}, {});
    return server.requests();
  }

  const fs::path file_ = scratch_ / "cache/file";
  const Reply whole_{"hello"};
  const Reply cut_{.body = "hello", .cut = 2};
};

TEST_F(Download, TriesFiveMoreTimesAfterAFailureThatMayPass) {
  const Reply busy{.body = "", .status = "503 Service Unavailable"};
  EXPECT_TRUE(
      fails_with("status 503", [&] { fetch({busy, busy, busy, busy, busy, busy, whole_}); }));
  fetch({busy, busy, busy, busy, busy, whole_});
  EXPECT_EQ(read_file(file_), "hello");
}

TEST_F(Download, RetryAfterReplacesTheUsualWait) {
  fetch({{"", "Retry-After: 0\r\n", "429 Too Many Requests"}, whole_}, true, std::chrono::hours(1));
  EXPECT_EQ(read_file(file_), "hello");
}

TEST_F(Download, ACutOneGoesOnWhereItStopped) {
  EXPECT_TRUE(contains(fetch({cut_, whole_}), "Range: bytes=3-"));
  EXPECT_EQ(read_file(file_), "hello");
}

TEST_F(Download, ALaterCallGoesOnToo) {
  EXPECT_TRUE(fails_with("cannot download", [&] { fetch({cut_}, /*serves_ranges=*/false); }));
  EXPECT_FALSE(fs::exists(file_));
  EXPECT_TRUE(contains(fetch({whole_}), "Range: bytes=3-"));
  EXPECT_EQ(read_file(file_), "hello");
}

TEST_F(Download, AServerWithoutRangesSendsItAllAgain) {
  fetch({cut_, whole_}, /*serves_ranges=*/false);
  EXPECT_EQ(read_file(file_), "hello");
}

TEST_F(Download, ARefusalOrAProxysPageLeavesNothing) {
  EXPECT_TRUE(fails_with("status 404 (No such file)", [&] {
    fetch({{"no", "X-Error-Message: No such file\r\n", "404 Not Found"}, whole_});
  }));
  EXPECT_TRUE(fails_with("a proxy may have answered", [&] { fetch({{"<html>Log in</html>"}}); }));
  EXPECT_TRUE(fs::is_empty(scratch_ / "cache"));
}

TEST_F(Download, AKnownSetMustMatchItsChecksum) {
  if (fs::exists("/usr/share/datasets/mnist")) GTEST_SKIP() << "MNIST is installed";
  const Server server([](const Asked&) { return Reply{"not the labels"}; });
  set("REVERIE_MIRROR", server.url());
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
