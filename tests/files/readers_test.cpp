#include <fstream>

#include "data/image_list.hpp"
#include "files/helpers.hpp"

namespace reverie::test {
namespace {

using Counts = std::vector<ClassCount>;
using vips::VImage;

class Readers : public testing::Test {
 protected:
  Dataset open(const std::string& name) {
    return Dataset::open(scratch_ / name,
                         {.on_warning = [&](auto& text) { warnings_ += text + "\n"; }});
  }

  ImageBatch read(const std::string& name, ImageShape shape = {32, 48, 3}) {
    const Dataset data = open(name);
    return data.images().read(data.images().items, shape);
  }

  /// The mean difference in levels between a file and `wanted`.
  double difference(const std::string& name, const Tensor& wanted) {
    const ImageBatch batch = read(name, {wanted.size(0), wanted.size(1), wanted.size(2)});
    EXPECT_EQ(batch.errors[0], "");
    return (batch.pixels[0].to(at::kFloat) - wanted).abs().mean().item<double>();
  }

  void save(const VImage& image, const std::string& name) {
    image.write_to_file((scratch_ / name).c_str());
  }

  const Scratch scratch_;
  std::string warnings_;
  const Tensor picture_ = Random(0)
                              .integers({2, 3, 3}, 256)
                              .to(at::kByte)
                              .repeat_interleave(16, 0)
                              .repeat_interleave(16, 1);
};

TEST_F(Readers, EveryEncodingGivesThePicture) {
  const VImage plain = image_of(picture_);
  const VImage deep = (plain * 257)
                          .cast(VIPS_FORMAT_USHORT)
                          .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_RGB16));
  const VImage inks = (255 - plain)
                          .bandjoin(0)
                          .cast(VIPS_FORMAT_UCHAR)
                          .copy(VImage::option()->set("interpretation", VIPS_INTERPRETATION_CMYK));
  const std::vector<std::pair<VImage, std::string>> copies = {{plain, "a.png"},
                                                              {plain, "b.png[palette]"},
                                                              {deep, "c.png"},
                                                              {plain.bandjoin(255), "d.png"},
                                                              {plain, "e.jpg[Q=98]"},
                                                              {inks, "f.jpg[Q=98]"},
                                                              {plain, "g.webp[lossless]"},
                                                              {deep, "h.tif"},
                                                              {inks, "i.tif"}};
  for (const auto& [image, name] : copies) {
    save(image, name);
    EXPECT_LT(difference(name.substr(0, 5) + (name[2] == 'w' ? "p" : ""), picture_), 2) << name;
  }
  fs::copy(scratch_ / "a.png", scratch_ / "png.JPEG");
  EXPECT_EQ(difference("png.JPEG", picture_), 0);
}

TEST_F(Readers, ReadsBmp) {
  const Tensor header =
      at::tensor({54 + (32 * 48 * 3), 0, 54, 40, 48, 32, 0x180001, 0, 0, 0, 0, 0, 0});
  const Tensor rows = picture_.flip({0, 2}).contiguous();  // From the bottom, and blue first.
  write_file(scratch_ / "a.Bmp",
             "BM" +
                 std::string(static_cast<const char*>(header.const_data_ptr()), header.nbytes()) +
                 std::string(static_cast<const char*>(rows.const_data_ptr()), rows.nbytes()));
  EXPECT_EQ(difference("a.Bmp", picture_), 0);
}

TEST_F(Readers, ReadsHeic) {
  save(image_of(picture_).zoom(2, 2), "a.HEIC[Q=95]");
  EXPECT_LT(
      difference("a.HEIC",
                 conform(picture_.repeat_interleave(2, 0).repeat_interleave(2, 1).unsqueeze(0),
                         {32, 48, 3})[0]),
      4);
}

TEST_F(Readers, GreyAndTransparentImages) {
  const Tensor grey = picture_.slice(2, 0, 1);
  save(image_of(grey), "grey.png");
  save(image_of(grey.repeat({1, 1, 3})), "grey-as-rgb.png");
  save(image_of(grey).bandjoin(0), "clear.png");
  EXPECT_EQ(difference("grey.png", grey.repeat({1, 1, 3})), 0);
  EXPECT_EQ(difference("grey-as-rgb.png", grey), 0);
  EXPECT_EQ(difference("clear.png", at::full_like(grey, 255)), 0);
}

TEST_F(Readers, ExifOrientationsComeUpright) {
  for (int orientation = 1; orientation <= 8; ++orientation) {
    VImage tagged = image_of(picture_).copy();
    tagged.set(VIPS_META_ORIENTATION, orientation);
    save(tagged, "tagged.jpg[Q=98]");
    save(tagged.autorot(), "upright.png");
    const ImageShape shape{32, 32, 3};
    EXPECT_LT(difference("tagged.jpg", read("upright.png", shape).pixels[0]), 2) << orientation;
  }
}

TEST_F(Readers, LargeImagesAreScaledDown) {
  for (const std::string name : {"large.jpg", "large.png"}) {
    save(image_of(picture_).zoom(40, 40), name);
    const Tensor wanted = conform(
        picture_.repeat_interleave(40, 0).repeat_interleave(40, 1).unsqueeze(0), {32, 48, 3})[0];
    EXPECT_LT(difference(name, wanted), 3) << name;
  }
}

TEST_F(Readers, DamagedImagesAreNamed) {
  for (const std::string name : {"cut.jpg", "cut.png", "cut.webp", "cut.tif"}) {
    save(image_of(Random(0).integers({64, 64, 3}, 256).to(at::kByte)), name);
    for (const auto size :
         {fs::file_size(scratch_ / name) / 2, std::uintmax_t{5}, std::uintmax_t{0}}) {
      fs::resize_file(scratch_ / name, size);
      EXPECT_TRUE(contains(read(name).errors[0], name)) << size;
    }
  }
}

TEST_F(Readers, OnlyListedFormatsAreDecoded) {
  write_file(scratch_ / "vector.png",
             R"(<svg xmlns="http://www.w3.org/2000/svg" width="4" height="4"/>)");
  EXPECT_TRUE(contains(read("vector.png").errors[0], "not a JPEG"));
}

TEST_F(Readers, ClutterIsNeitherClassNorImage) {
  write_classes(scratch_ / "root",
                {{"cat", 2}, {"train", 3}, {".ipynb_checkpoints", 1}, {"__MACOSX", 1}});
  write_classes(scratch_ / "root/cat", {{"nested", 2}, {".ipynb_checkpoints", 1}});
  for (const std::string name :
       {".DS_Store", "LICENSE", "cat/._a.png", "cat/Thumbs.db", "cat/LICENSE.txt"}) {
    write_file(scratch_ / ("root/" + name), "x");
  }
  fs::create_directory_symlink(scratch_ / "root", scratch_ / "root/cat/loop");
  fs::create_directory_symlink(scratch_ / "root/train", scratch_ / "root/cat/other");
  EXPECT_EQ(open("root").classes(), (Counts{{"cat", 4}, {"train", 3}}));
  EXPECT_EQ(warnings_, "");
}

TEST_F(Readers, EmptyFoldersAreNamed) {
  fs::create_directories(scratch_ / "root/hollow");
  EXPECT_TRUE(fails_with("one folder of images per class", [&] { open("root"); }));
  write_classes(scratch_ / "root", {{"cat", 1}});
  EXPECT_EQ(open("root").classes(), (Counts{{"cat", 1}}));
  EXPECT_TRUE(contains(warnings_, "hollow"));
}

TEST_F(Readers, TrainAndTestAreNotClasses) {
  write_classes(scratch_ / "root/train", {{"cat", 1}});
  write_classes(scratch_ / "root/test", {{"cat", 1}});
  EXPECT_TRUE(fails_with("parts of a data set", [&] { Learner().learn(open("root")); }));
}

TEST_F(Readers, ComposedAndDecomposedNamesAreOneClass) {
  write_classes(scratch_ / "root", {{"caf\xc3\xa9", 1}, {"cafe\xcc\x81", 2}});
  EXPECT_EQ(open("root").select("cafe\xcc\x81").classes(), (Counts{{"caf\xc3\xa9", 3}}));
}

TEST_F(Readers, IdxReadsTheSameZippedOrNot) {
  const Tensor images = pictures("a", 3);
  write_file(scratch_ / "a-images-idx3-ubyte", idx_bytes(images.squeeze(3)));
  write_gzipped(scratch_ / "b-images.idx3-ubyte.gz", idx_bytes(images.squeeze(3)));
  write_gzipped(scratch_ / "a-labels-idx1-ubyte.gz", idx_bytes(index_tensor({200, 7, 200})));
  write_file(scratch_ / "b-labels.idx1-ubyte", idx_bytes(index_tensor({200, 7, 200})));
  for (const std::string name : {"a-images-idx3-ubyte", "b-images.idx3-ubyte.gz"}) {
    EXPECT_EQ(open(name).classes(), (Counts{{"7", 1}, {"200", 2}}));
    EXPECT_TRUE(read(name, {kSide, kSide, 1}).pixels.equal(images));
  }
}

TEST_F(Readers, WrongIdxFilesNameTheirCause) {
  const std::string name = "a-images-idx3-ubyte";
  const std::string whole = idx_bytes(pictures("a", 3).squeeze(3));
  const auto refused = [&](const std::string& bytes, const std::string& cause) {
    write_file(scratch_ / name, bytes);
    return fails_with(cause, [&] { Learner().learn(open(name)); });
  };
  EXPECT_TRUE(refused(whole, "no labels file"));
  EXPECT_TRUE(refused(whole.substr(0, 100), "cut short"));
  EXPECT_TRUE(refused(whole + "x", "longer than"));
  EXPECT_TRUE(refused(whole.substr(0, 4) + std::string(12, '\xff'), "limit"));
  EXPECT_TRUE(refused(idx_bytes(index_tensor({1, 2})), "expected bytes of images"));
  write_file(scratch_ / "a-labels-idx1-ubyte", idx_bytes(index_tensor({1, 2})));
  EXPECT_TRUE(refused(whole, "each of 3 images"));
}

}  // namespace
}  // namespace reverie::test
