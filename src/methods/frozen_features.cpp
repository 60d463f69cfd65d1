#include "methods/frozen_features.hpp"

#include "core/fail.hpp"
#include "encoders/published_networks.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

constexpr const char* kPhotoBackbone = "facebook/dinov2-small";
constexpr int64_t kPretrainedSide = 224;
constexpr int64_t kMostSmallPixels = int64_t{64} * 64;

void require_hash(const Tensor& file, const std::string& hash, const std::string& name) {
  if (const std::string found = hash_of(file); found != hash) {
    fail("'{}' has other weights (hash {}) than the model learned with ({})", name, found, hash);
  }
}

}  // namespace

void FrozenFeatures::declare(OptionTable& table) {
  input_.declare(table);
  table.add("backbone", name_, {}, "auto, none (patch filters), a Hugging Face name, or a folder.");
  table.add("backbone.revision", revision_, {}, "Its commit on the hub. Empty takes the newest.");
  table.add("backbone.hash", hash_, {}, "Of its weights. The first task sets it.").fixed();
  table.add("backbone.features", size_, {0, 16384}, "How many it gives. The first task sets it.")
      .fixed();
  table.add("backbone.embed", embed_, "Store its weights in the model.");
  table
      .add("filters.width", width_, {1, 64},
           "Patch filters in the first layer. Each makes 284 features.")
      .fixed();
}

void FrozenFeatures::settle(ImageShape native, const Engine& engine) {
  const int64_t pixels = native.height * native.width;
  const bool small_and_grey = native.channels == 1 && pixels > 0 && pixels <= kMostSmallPixels;
  if (native.is_vectors()) {
    if (name_ != "auto" && is_pretrained()) fail<UsageError>("feature vectors take no backbone");
    name_ = "vectors";
    size_ = native.width;
  }
  if (name_ == "auto") name_ = small_and_grey ? "none" : kPhotoBackbone;
  if (!is_pretrained()) return;

  const Checkpoint checkpoint = find_checkpoint(name_, revision_, engine.runtime());
  name_ = checkpoint.name;
  revision_ = checkpoint.revision;
  if (hash_.empty()) hash_ = hash_of(checkpoint.file);
  require_hash(checkpoint.file, hash_, name_);
  const ImageShape shape = input_shape(native);
  const Tensor black =
      at::zeros({1, shape.height, shape.width, 3}, at::device(engine.device()).dtype(at::kByte));
  size_ = features_of(network(engine), black, engine).size(1);
}

ImageShape FrozenFeatures::input_shape(ImageShape native) const {
  if (takes_vectors()) return ImageShape::of_vectors(size_);
  if (uses_patches()) return input_.any_shape(native, /*least_side=*/4);
  const int64_t side = input_.size > 0 ? input_.size : kPretrainedSide;
  return {side, side, input_.colour == "grey" ? 1 : 3};
}

void FrozenFeatures::build(ImageShape input) {
  if (is_pretrained() == hash_.empty()) {
    fail<UsageError>("the model's features cannot change to those of backbone '{}'", name_);
  }
  if (uses_patches()) patches_ = PatchFeatures::blank(input, {width_, {4}, 14 * width_, {3}});
}

void FrozenFeatures::prepare(const Task& task) {
  if (is_pretrained()) {
    embedded_ = embed_ ? checked_weights(task.engine) : at::empty({0}, at::kByte);
  } else if (uses_patches() && !patches_.is_fitted()) {
    patches_.fit(task.data, task.random, task.engine);
  }
}

bool FrozenFeatures::same_as(const FrozenFeatures& other) const {
  if (hash_ != other.hash_ || size() != other.size() || uses_patches() != other.uses_patches())
    return false;
  return !uses_patches() || patches_.same_as(other.patches_);
}

Tensor FrozenFeatures::checked_weights(const Engine& engine) const {
  const Tensor file = embedded_.numel() > 0
                          ? embedded_.cpu()
                          : find_checkpoint(name_, revision_, engine.runtime()).file;
  require_hash(file, hash_, name_);
  return file;
}

Network FrozenFeatures::network(const Engine& engine) const {
  if (takes_vectors()) return {};
  if (uses_patches()) return packed(patches_.network());
  const std::scoped_lock lock(loading_);
  if (!pretrained_)
    pretrained_ = pretrained_network(checked_weights(engine), input_shape({}).height, engine) +
                  sequence(UnitLength{});
  return *pretrained_;
}

Slots FrozenFeatures::slots() {
  if (takes_vectors()) return {};
  if (uses_patches()) return patches_.slots();
  return {{.name = "backbone.file", .tensor = &embedded_, .any_length = true}};
}

}  // namespace reverie
