#include "encoders/encoder.hpp"

#include "core/fail.hpp"
#include "encoders/from_scratch.hpp"
#include "encoders/pretrained.hpp"

namespace reverie {
namespace {

constexpr const char* kPhotoBackbone = "facebook/dinov2-small";
constexpr int64_t kMostSmallPixels = int64_t{64} * 64;

/// The user's own feature vectors, as they are.
class VectorEncoder final : public Encoder {
 public:
  VectorEncoder(int64_t size, int64_t main)
      : size_(size), main_size_(main > 0 ? std::min(main, size) : size) {}

  ImageShape input_shape(ImageShape /*native*/) const override {
    return ImageShape::of_vectors(size_);
  }
  int64_t size() const override { return size_; }
  int64_t main_size() const override { return main_size_; }
  Network network(const Engine& /*engine*/) const override { return {}; }

  bool same_as(const Encoder& other) const override {
    return dynamic_cast<const VectorEncoder*>(&other) != nullptr && other.size() == size_;
  }

  /// Nothing is known of what they describe, so only copies count.
  double twin_distance() const override { return 0; }

 private:
  int64_t size_;
  int64_t main_size_;
};

}  // namespace

void EncoderOptions::declare(OptionTable& table) {
  input.declare(table);
  table.add("backbone", backbone, {},
            "auto, none (patch filters), a Hugging Face name, or a folder.");
  table.add("backbone.revision", revision, {},
            "Its commit, branch or tag on the hub. Empty takes main, as cached if it is.");
  table.add("backbone.folder", folder, {},
            "A folder with the weights of a hub name, used while it exists.");
  table.add("backbone.hash", hash, {}, "Of its weights. The first task sets it.").fixed();
  table.add("backbone.config", config, {}, "From its publisher's files. The first task sets it.")
      .fixed();
  table.add("backbone.features", features, {0, 16384}, "How many it gives. The first task sets it.")
      .fixed();
  table
      .add(
          "backbone.width", width, {0, 16384},
          "Of its last layer, which comes first. The first task sets it, but for your own vectors.")
      .fixed();
  table
      .add("backbone.layers", layers, {},
           "Where a transformer is read: c for its class token or p for its mean patch, the depth "
           "in twelfths, and any *weight.")
      .fixed();
  table
      .add("backbone.adapted", adapted_blocks, {0, 64},
           "Blocks with adapters. The first task sets it.")
      .fixed();
  table
      .add("backbone.patches", patch_share, {0.01, 1},
           "The share of a transformer's usual patches to read, by a smaller size, unless that is "
           "given.")
      .fixed();
  table.add("backbone.int8", int8, "Under --precision auto, a transformer multiplies in int8.");
  table.add("backbone.embed", embed, "Store its weights in the model.");
  table
      .add("filters.width", filter_width, {1, 64},
           "Patch filters in the first layer. Each makes 284 features.")
      .fixed();
}

void EncoderOptions::choose(ImageShape typical) {
  if (typical.is_vectors()) {
    if (backbone != "auto" && is_pretrained()) fail<UsageError>("feature vectors take no backbone");
    backbone = "vectors";
    features = typical.width;
  }
  const int64_t pixels = typical.height * typical.width;
  const bool small_and_grey = typical.channels == 1 && pixels > 0 && pixels <= kMostSmallPixels;
  if (backbone == "auto") backbone = small_and_grey ? "none" : kPhotoBackbone;
}

std::unique_ptr<Encoder> make_encoder(EncoderOptions& options) {
  if (options.is_pretrained()) return std::make_unique<PretrainedEncoder>(options);
  if (options.backbone == "vectors")
    return std::make_unique<VectorEncoder>(options.features, options.width);
  return std::make_unique<PatchEncoder>(options.input, options.filter_width);
}

}  // namespace reverie
