#include "data/image_source.hpp"

#include <ATen/Parallel.h>

#include "core/fail.hpp"
#include "data/codecs.hpp"

namespace reverie {
namespace {

class ArraySource final : public ImageSource {
 public:
  ArraySource(Tensor pixels, std::string name)
      : pixels_(std::move(pixels)), name_(std::move(name)) {}

  std::string name(int64_t index) const override { return fmt::format("{}#{}", name_, index); }

  ImageShape shape(int64_t /*index*/) const override {
    return {pixels_.size(1), pixels_.size(2), pixels_.size(3)};
  }

  ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape) const override {
    return {conform(pixels_.index_select(0, index_tensor(indices)), shape),
            std::vector<std::string>(indices.size())};
  }

 private:
  Tensor pixels_;
  std::string name_;
};

class FileSource final : public ImageSource {
 public:
  explicit FileSource(std::vector<fs::path> paths) : paths_(std::move(paths)) {}

  std::string name(int64_t index) const override { return paths_[index].string(); }

  std::span<const fs::path> files() const override { return paths_; }

  ImageShape shape(int64_t index) const override { return probe_image(paths_[index]); }

  ImageBatch read(const std::vector<int64_t>& indices, ImageShape shape) const override {
    ImageBatch batch{
        at::zeros({std::ssize(indices), shape.height, shape.width, shape.channels}, at::kByte),
        std::vector<std::string>(indices.size())};
    at::parallel_for(0, std::ssize(indices), 1, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        try {
          const Tensor image = decode_image(paths_[indices[i]], shape);
          batch.pixels[i].copy_(conform(image.unsqueeze(0), shape)[0]);
        } catch (const Error& error) {
          batch.errors[i] = error.what();
        }
      }
    });
    return batch;
  }

 private:
  std::vector<fs::path> paths_;
};

/// Pretrained networks take the creases of a large bilinear enlargement for texture.
bool enlarges(ImageShape from, ImageShape to) {
  return to.height * to.width > 4 * from.height * from.width;
}

Tensor stretch(const Tensor& planes, at::IntArrayRef size, bool cubic) {
  return cubic ? at::_upsample_bicubic2d_aa(planes, size, /*align_corners=*/false)
               : at::_upsample_bilinear2d_aa(planes, size, /*align_corners=*/false);
}

}  // namespace

Tensor luma() {
  return at::tensor({0.299F, 0.587F, 0.114F}).unsqueeze(1);  // ITU-R BT.601
}

Tensor stretch_matrix(ImageShape from, ImageShape to, int64_t axis) {
  const auto [before, after] =
      axis == 2 ? std::pair(from.height, to.height) : std::pair(from.width, to.width);
  return stretch(at::eye(before).view({1, 1, before, before}), {before, after},
                 enlarges(from, to))[0][0];
}

std::shared_ptr<const ImageSource> array_source(Tensor pixels, std::string name) {
  return std::make_shared<ArraySource>(std::move(pixels), std::move(name));
}

std::shared_ptr<const ImageSource> file_source(std::vector<fs::path> paths) {
  return std::make_shared<FileSource>(std::move(paths));
}

Tensor conform(Tensor pixels, ImageShape shape) {
  const ImageShape given{pixels.size(1), pixels.size(2), pixels.size(3)};
  if (given != shape && (given.is_vectors() || shape.is_vectors())) {
    const auto name = [](ImageShape each) {
      return each.is_vectors() ? fmt::format("vectors of {} values", each.width) : "images";
    };
    fail<UsageError>("the model takes {}, not {}", name(shape), name(given));
  }
  if (pixels.size(1) != shape.height || pixels.size(2) != shape.width) {
    pixels = stretch(pixels.contiguous().permute({0, 3, 1, 2}), {shape.height, shape.width},
                     enlarges(given, shape))
                 .permute({0, 2, 3, 1});
  }
  if (pixels.size(3) > shape.channels)
    pixels = pixels.to(at::kFloat).matmul(luma()).round_().to(at::kByte);
  return pixels.expand({-1, -1, -1, shape.channels}).contiguous();
}

}  // namespace reverie
