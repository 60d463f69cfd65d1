// CSV lists and .npz files.

#include <archive.h>
#include <archive_entry.h>

#include "data/image_list.hpp"
#include "files/helpers.hpp"

namespace reverie::test {
namespace {

using Counts = std::vector<ClassCount>;

std::string npy(const std::string& type, const std::string& shape, const std::string& data,
                bool by_columns = false) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                  by_columns ? "True" : "False", shape);
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         data;
}

std::string bytes(const Tensor& values) {
  const Tensor dense = values.contiguous();
  return {static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()};
}

std::string npy(const std::string& type, const Tensor& values) {
  return npy(type, fmt::format("{},", fmt::join(values.sizes().vec(), ", ")), bytes(values));
}

class Lists : public testing::Test {
 protected:
  std::string npz(const std::map<std::string, std::string>& arrays) const {
    const std::string path = scratch_ / "set.npz";
    archive* zip = archive_write_new();
    archive_write_set_format_zip(zip);
    archive_write_set_bytes_in_last_block(zip, 1);
    archive_write_open_filename(zip, path.c_str());
    for (const auto& [name, data] : arrays) {
      archive_entry* entry = archive_entry_new();
      archive_entry_set_pathname(entry, (name + ".npy").c_str());
      archive_entry_set_filetype(entry, AE_IFREG);
      archive_write_header(zip, entry);
      archive_write_data(zip, data.data(), data.size());
      archive_entry_free(entry);
    }
    archive_write_free(zip);
    return path;
  }

  Dataset csv(const std::string& text) const {
    write_file(scratch_ / "list.CSV", text);
    return Dataset::open(scratch_ / "list.CSV");
  }

  static Tensor pixels(const Dataset& data) {
    return data.images().read(data.images().items, {kSide, kSide, 1}).pixels;
  }

  const Scratch scratch_;
  const Tensor images_ = pictures("a", 3);
  const std::string labels_ = npy("<i8", index_tensor({900, 1, 900}));
};

TEST_F(Lists, ReadsKerasAndMedMnistParts) {
  const std::string one = npy("|u1", images_.slice(0, 0, 1).squeeze(3));
  const std::string seven = npy("|u1", at::full({1, 1}, 7, at::kByte));
  for (const auto& arrays :
       std::vector<std::map<std::string, std::string>>{{{"x_train", npy("|u1", images_)},
                                                        {"y_train", labels_},
                                                        {"x_test", one},
                                                        {"y_test", seven}},
                                                       {{"train_images", npy("|u1", images_)},
                                                        {"train_labels", labels_},
                                                        {"test_images", one},
                                                        {"test_labels", seven}}}) {
    const std::string path = npz(arrays);
    EXPECT_EQ(Dataset::open(path, {}, "train").classes(), (Counts{{"1", 1}, {"900", 2}}));
    EXPECT_EQ(Dataset::open(path + ":test", {}, "train").classes(), (Counts{{"7", 1}}));
    EXPECT_TRUE(fails_with("set.npz:train or", [&] { Dataset::open(path); }));
    EXPECT_TRUE(fails_with("which part", [&] { Dataset::open(path + ":val"); }));
  }
}

TEST_F(Lists, EveryArrayLayoutGivesTheSamePixels) {
  for (const std::string& array :
       {npy("<f4", images_ / 255), npy("<f8", images_.to(at::kDouble)),
        npy("|u1", images_.permute({0, 3, 1, 2})), npy("|u1", images_.repeat({1, 1, 1, 3})),
        npy("|u1", "3, 16, 16", bytes(images_.permute({3, 2, 1, 0})), true)}) {
    EXPECT_TRUE(pixels(Dataset::open(npz({{"x", array}, {"y", labels_}}))).equal(images_));
  }
}

TEST_F(Lists, LabelsMayBeOneHotOrText) {
  const auto classes = [&](const std::string& labels) {
    return Dataset::open(npz({{"images", npy("|u1", images_)}, {"labels", labels}})).classes();
  };
  EXPECT_EQ(classes(npy("<f4", at::eye(3).index_select(0, index_tensor({2, 2, 0})))),
            (Counts{{"0", 1}, {"2", 2}}));
  EXPECT_EQ(classes(npy("<U2", "3,", bytes(at::tensor({0xe9, 0, 97, 98, 97, 98})))),
            (Counts{{"ab", 2}, {"\xc3\xa9", 1}}));
  EXPECT_TRUE(fails_with("not one-hot", [&] { classes(npy("<f4", at::ones({3, 2}))); }));
  EXPECT_TRUE(fails_with("each of 3", [&] { classes(npy("<i8", index_tensor({1}))); }));
  EXPECT_TRUE(fails_with("Python objects", [&] { classes(npy("|O", "3,", "")); }));
}

TEST_F(Lists, WrongArraysNameTheirCause) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {npy("|u1", images_.flatten(1)), "its shape is [3, 256]"},
      {npy("|u1", "3, 16, 16", "abc"), "cut short"},
      {npy("|u1", "9999999, 9999999, 9999999", ""), "limit"}};
  for (const auto& wrong : cases) {
    EXPECT_TRUE(fails_with(wrong.second, [&] { Dataset::open(npz({{"x", wrong.first}})); }));
  }
  EXPECT_TRUE(fails_with("holds stuff.npy", [&] { Dataset::open(npz({{"stuff", labels_}})); }));
}

TEST_F(Lists, ReadsCsvAsSpreadsheetsSaveIt) {
  write_classes(scratch_ / "", {{"a", 3}});
  const std::string plain = "a/0.png,\"x, \"\"y\"\"\"\na/1.png,z\na/2.png,z";
  std::string wide = "\xff\xfe";
  for (const char letter : plain) wide += {letter, '\0'};
  for (const std::string& text :
       {plain, wide, "\xef\xbb\xbfpath,label\r\n" + plain + "\r\n,\r\n\r\n",
        std::string("sep=;\rMy photos;;\r\rLabel;File;Note\r\"x, "
                    "\"\"y\"\"\";a\\0.png;\"two\nlines\"\rz;a\\1.png;\r z ; a/2.png"),
        std::string("\ta/0.png\tx, \"y\"\n\ta/1.png\tz\n\t" + scratch_ / "a/2.png" + "\tz\n")}) {
    const Dataset data = csv(text);
    EXPECT_EQ(data.classes(), (Counts{{"x, \"y\"", 1}, {"z", 2}})) << text;
    EXPECT_TRUE(pixels(data).equal(images_)) << text;
  }
}

TEST_F(Lists, AnAmbiguousCsvNamesItsLine) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"a.png,cat\nb.png,cat,old", "line 2: columns 2 and 3"},
      {"a.png,cat\n\nb,dog", "line 3: expected an image's path"},
      {"a.png,cat\nb.png,", "line 2: the image has no class"},
      {"a.png,\"cat\nb.png,dog", "never closed"},
      {"a.png,caf\xe9", "not UTF-8"},
      {"path,label", "no row has"}};
  for (const auto& wrong : cases) {
    EXPECT_TRUE(fails_with(wrong.second, [&] { csv(wrong.first).images().labelled_items(); }));
  }
}

}  // namespace
}  // namespace reverie::test
