#include "data/image_source.hpp"

#include <ATen/Parallel.h>

#include "core/fail.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

class ArraySource final : public ImageSource {
 public:
  ArraySource(Tensor samples, std::string name)
      : samples_(std::move(samples)), name_(std::move(name)), extent_(extent_of(samples_)) {}

  std::string name(int64_t index) const override { return fmt::format("{}#{}", name_, index); }

  ImageShape shape(int64_t /*index*/, const PixelRule& /*rule*/) const override {
    return {samples_.size(1), samples_.size(2), samples_.size(3)};
  }

  std::optional<Extent> extent(int64_t index, const PixelRule& /*rule*/) const override {
    return extent_of(samples_[index]);
  }

  ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape,
                  const PixelRule& rule) const override {
    ImageBatch batch{samples_.index_select(0, index_tensor(indices)),
                     std::vector<std::string>(indices.size()),
                     std::vector<std::string>(indices.size())};
    if (samples_.scalar_type() != at::kByte) {
      at_place(fmt::format("cannot read '{}'", name_), [&] {
        batch.pixels = to_bytes(batch.pixels, range_for(extent_, rule), batch.doubts);
      });
    }
    batch.pixels = conform(batch.pixels, shape, rule);
    return batch;
  }

 private:
  Tensor samples_;
  std::string name_;
  std::optional<Extent> extent_;  ///< Of all the images, which share their units.
};

/// [1, height, width, channels] bytes.
Tensor pixels_of(const DecodedImage& image, const PixelRule& rule, std::string& doubt) {
  std::vector<std::string> doubts = {image.doubt};
  Tensor pixels = image.samples.unsqueeze(0);
  if (pixels.scalar_type() != at::kByte)
    pixels = to_bytes(pixels, range_for(extent_of(pixels), rule), doubts);
  if (image.opacity.defined()) {
    if (!image.opacity.any().item<bool>()) doubts[0] = kComesOutBlank;
    pixels = over_background(pixels[0], image.opacity).unsqueeze(0);
  }
  doubt = doubts[0];
  return pixels;
}

/// Image files, on disk or else in memory.
class FileSource final : public ImageSource {
 public:
  FileSource(std::vector<fs::path> paths, std::vector<FileBytes> held)
      : paths_(std::move(paths)), held_(std::move(held)) {}

  std::string name(int64_t index) const override { return paths_[index].string(); }

  std::span<const fs::path> files() const override {
    return held_.empty() ? paths_ : std::span<const fs::path>();
  }

  ImageShape shape(int64_t index, const PixelRule& rule) const override {
    return probe_image(*bytes(index), rule);
  }

  std::optional<Extent> extent(int64_t index, const PixelRule& rule) const override {
    const Tensor samples = deep_samples(*bytes(index), rule);
    return samples.defined() ? extent_of(samples) : std::nullopt;
  }

  ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape,
                  const PixelRule& rule) const override {
    ImageBatch batch = ImageBatch::blank(std::ssize(indices), shape);
    at::parallel_for(0, std::ssize(indices), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        std::string place;
        try {
          const FileBytes file = bytes(indices[i]);
          place = fmt::format("cannot read '{}': ", paths_[indices[i]].native());
          const Tensor pixels = pixels_of(decode_image(*file, shape, rule), rule, batch.doubts[i]);
          batch.pixels.narrow(0, i, 1).copy_(conform(pixels, shape, rule));
        } catch (const Error& error) {
          batch.errors[i] = place + error.what();
        }
      }
    });
    return batch;
  }

 private:
  FileBytes bytes(int64_t index) const {
    if (held_.empty()) return std::make_shared<const std::string>(read_file(paths_[index]));
    if (!held_[index]) fail("cannot read '{}': there is no such file", name(index));
    return held_[index];
  }

  std::vector<fs::path> paths_;
  std::vector<FileBytes> held_;
};

Tensor stretch(const Tensor& planes, at::IntArrayRef size, bool cubic) {
  return cubic ? at::_upsample_bicubic2d_aa(planes, size, /*align_corners=*/false)
               : at::_upsample_bilinear2d_aa(planes, size, /*align_corners=*/false);
}

}  // namespace

ImageBatch ImageBatch::blank(int64_t images, ImageShape shape) {
  return {at::zeros({images, shape.height, shape.width, shape.channels}, at::kByte),
          std::vector<std::string>(images), std::vector<std::string>(images)};
}

Tensor luma() {
  return at::tensor({0.299F, 0.587F, 0.114F}).unsqueeze(1);  // ITU-R BT.601
}

std::shared_ptr<const ImageSource> array_source(Tensor samples, std::string name) {
  if (samples.scalar_type() == at::kBool) samples = samples.to(at::kByte).mul_(255);
  return std::make_shared<ArraySource>(samples.contiguous(), std::move(name));
}

Tensor vectors_as_pixels(const Tensor& vectors) {
  constexpr int64_t kMaxLength = 16384;
  if (vectors.dim() != 2 || vectors.numel() == 0)
    fail<UsageError>("its shape is {}; expected vectors x values", vectors.sizes().vec());
  if (vectors.size(1) > kMaxLength)
    fail<UsageError>("vectors must have from 1 to {} values, not {}", kMaxLength, vectors.size(1));
  const Tensor values = vectors.to(at::kFloat).contiguous();
  if (!values.isfinite().all().item<bool>())
    fail<UsageError>("the vectors hold values that are not finite");
  return values.view({values.size(0), 1, -1, 1}).view(at::kByte);
}

std::shared_ptr<const ImageSource> file_source(std::vector<fs::path> paths) {
  return memory_source(std::move(paths), {});
}

std::shared_ptr<const ImageSource> memory_source(std::vector<fs::path> names,
                                                 std::vector<FileBytes> files) {
  return std::make_shared<FileSource>(std::move(names), std::move(files));
}

double cubic_below(ImageShape shape, const PixelRule& rule) {
  if (!rule.filter.empty()) return rule.filter == "cubic" ? HUGE_VAL : 0;
  // Networks take the creases of a large linear enlargement for texture.
  return static_cast<double>(shape.height * shape.width) / 4;
}

Tensor conform(Tensor pixels, ImageShape shape, const PixelRule& rule) {
  const ImageShape given{pixels.size(1), pixels.size(2), pixels.size(3)};
  if (given != shape && (given.is_vectors() || shape.is_vectors())) {
    const auto name = [](ImageShape each) {
      return each.is_vectors() ? fmt::format("vectors of {} values", each.width) : "images";
    };
    fail<UsageError>("the model takes {}, not {}", name(shape), name(given));
  }
  if (pixels.size(1) != shape.height || pixels.size(2) != shape.width) {
    pixels = stretch(pixels.contiguous().permute({0, 3, 1, 2}), {shape.height, shape.width},
                     static_cast<double>(given.height * given.width) < cubic_below(shape, rule))
                 .permute({0, 2, 3, 1});
  }
  if (pixels.size(3) > shape.channels)
    pixels = pixels.to(at::kFloat).matmul(luma()).round_().to(at::kByte);
  return pixels.expand({-1, -1, -1, shape.channels}).contiguous();
}

}  // namespace reverie
