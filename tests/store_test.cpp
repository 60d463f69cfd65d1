#include <fstream>

#include "store/safetensors.hpp"
#include "support/support.hpp"

namespace reverie::test {
namespace {

void overwrite(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

class Store : public testing::Test {
 protected:
  std::ptrdiff_t files() const {
    return std::distance(fs::directory_iterator(scratch_ / ""), fs::directory_iterator());
  }

  const Scratch scratch_;
  const std::string path_ = scratch_ / "file";
  const TensorFile contents_{{{"note", "a \"b\""}},
                             {{"a", Random(0).normal({3, 1}).t()},
                              {"b", at::arange(3)},
                              {"c", at::empty({0, 2})},
                              {"d", at::ones({})}}};
};

TEST_F(Store, TensorsAndMetadataSurvive) {
  write_tensor_file(path_, contents_);
  const TensorFile read = read_tensor_file(path_);
  EXPECT_EQ(read.metadata, contents_.metadata);
  for (const auto& [name, tensor] : contents_.tensors) {
    EXPECT_TRUE(read.tensors.at(name).equal(tensor));
  }
}

TEST_F(Store, EveryChangedByteAndEveryCutIsFound) {
  write_tensor_file(path_, contents_);
  const std::string whole = read_file(path_);
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(changed[at] ^ (1 << (at % 8)));
    for (const std::string& bytes : {changed, whole.substr(0, at)}) {
      overwrite(path_, bytes);
      ASSERT_TRUE(fails_with(path_, [&] { read_tensor_file(path_); })) << at;
    }
  }
}

TEST_F(Store, AForgedShapeIsRefused) {
  for (const char* shape : {"1e99", "0,2000000000,2000000000,2000000000,2000000000"}) {
    const std::string header =
        fmt::format(R"({{"a":{{"dtype":"F32","shape":[{}],"data_offsets":[0,0]}}}})", shape);
    std::string file = static_cast<char>(header.size()) + std::string(7, '\0') + header;
    EXPECT_THROW(parse_safetensors(at::from_blob(file.data(), {std::ssize(file)}, at::kByte)),
                 Error);
  }
}

TEST_F(Store, AnUnfinishedWriteLeavesTheOldFileAlone) {
  write_file(path_, "old");
  AtomicFile(path_).write("new");
  EXPECT_EQ(read_file(path_), "old");
  EXPECT_EQ(files(), 1);
}

TEST_F(Store, ReplacingKeepsPermissionsAndLinks) {
  write_file(path_, "old");
  fs::permissions(path_, fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink(path_, scratch_ / "link");
  write_file(scratch_ / "link", "new");
  EXPECT_EQ(read_file(path_), "new");
  EXPECT_EQ(fs::status(path_).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(Store, ASecondWriterIsRefused) {
  {
    const WriteLock first(path_);
    EXPECT_TRUE(fails_with("another process", [&] { const WriteLock second(path_); }));
  }
  EXPECT_EQ(files(), 0);
  const WriteLock again(path_);
}

TEST_F(Store, ANewerFormatSaysSo) {
  write_tensor_file(path_, {{{"format", "reverie"}, {"format_version", "99"}}, {}});
  EXPECT_TRUE(fails_with("format version 99", [&] { Learner::load(path_); }));
}

TEST_F(Store, AModelWithAMissingTensorIsRefused) {
  Learner learner(tiny("naive"));
  learner.learn(patterns({{"a", 2}}));
  learner.save(path_);
  TensorFile file = read_tensor_file(path_);
  file.tensors.erase("classifier.head.bias");
  write_tensor_file(path_, file);
  EXPECT_TRUE(fails_with("'classifier.head.bias' is missing", [&] { Learner::load(path_); }));
}

}  // namespace
}  // namespace reverie::test
