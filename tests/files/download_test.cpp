#include "store/download.hpp"

#include "files/helpers.hpp"
#include "files/server.hpp"

namespace reverie::test {
namespace {

class Download : public WithOwnCaches {
 protected:
  void fetch(const Reply& reply) const {
    const Server server([&](const std::string&) { return reply; });
    download({server.url()}, scratch_ / "cache/file", [](const fs::path&) {}, {});
  }
};

TEST_F(Download, SavesAWholeFile) {
  fetch({"hello"});
  EXPECT_EQ(read_file(scratch_ / "cache/file"), "hello");
}

TEST_F(Download, AFailedOrCutOneLeavesNothing) {
  EXPECT_TRUE(fails_with("status 404", [&] { fetch({.body = "no", .status = "404 Not Found"}); }));
  EXPECT_TRUE(fails_with("cannot download", [&] { fetch({.body = "hello", .cut = 2}); }));
  EXPECT_TRUE(fs::is_empty(scratch_ / "cache"));
}

TEST_F(Download, AKnownSetMustMatchItsChecksum) {
  if (fs::exists("/usr/share/datasets/mnist")) GTEST_SKIP() << "MNIST is installed";
  const Server server([](const std::string&) { return Reply{"not the labels"}; });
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
