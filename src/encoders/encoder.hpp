#pragma once

#include "encoders/input_options.hpp"
#include "encoders/taps.hpp"
#include "nets/initializer.hpp"
#include "train/task.hpp"

namespace reverie {

/// A transformer that takes gradients, and keeps its tokens from the second half of its blocks.
struct TracedNetwork {
  Network network;
  /// Each run adds [images, tokens, channels] tensors, whose last tokens are the patches.
  std::shared_ptr<std::vector<Tensor>> tokens = std::make_shared<std::vector<Tensor>>();
  int64_t depths = 0;  ///< How many blocks those are from.
  int64_t side = 0;    ///< In patches.
};

/// From images to feature vectors. It may learn from a model's first task, and never changes after.
class Encoder {
 public:
  virtual ~Encoder() = default;

  /// What to convert all images to, given the first task's (0 x 0 if their sizes differ).
  virtual ImageShape input_shape(ImageShape native) const = 0;

  /// See PixelRule.
  virtual std::string resize_filter() const { return ""; }

  /// Makes its tensors, as yet unlearned.
  virtual void build(ImageShape /*input*/, Initializer& /*initializer*/) {}

  /// The length of its vectors.
  virtual int64_t size() const = 0;

  /// How many of those, at the start, say what an image shows. The rest add detail.
  virtual int64_t main_size() const { return size(); }

  /// Its features but for those from adapters: what it would give once they were dropped.
  virtual int64_t plain_size() const { return size(); }
  virtual Tensor plain(const Tensor& features, const Engine& /*engine*/) const { return features; }
  virtual void drop_adapters() {}
  bool is_adapted() const { return plain_size() < size(); }

  /// Learns from the task, if it has not learned yet. It leaves out the `held_out` share of images.
  virtual void fit(const Task& /*task*/, double /*held_out*/) {}

  /// From the input (see to_input) to [images, size()].
  virtual Network network(const Engine& engine) const = 0;

  /// The same, if it is a transformer.
  virtual std::optional<TracedNetwork> traced(const Engine& /*engine*/) const { return {}; }

  /// Whether `other` gives the same main features, up to rounding.
  virtual bool same_as(const Encoder& other) const = 0;

  /// Takes over whatever `other` has stored and it has not. It keeps only the features that both
  /// have: all, the plain ones, or the main ones.
  virtual void absorb(const Encoder& /*other*/) {}

  /// Features made from scratch keep nearly all of an image, and change much when it moves.
  virtual bool is_from_scratch() const { return false; }

  /// The usual squared distance between two frames of a scene, over the main features' squared
  /// length.
  virtual double twin_distance() const = 0;

  virtual Slots slots() { return {}; }
};

/// Which encoder `analytic` has: a pretrained backbone, patch filters, or the user's own vectors.
struct EncoderOptions {
  InputOptions input;
  std::string backbone = "auto";
  std::string revision;
  std::string folder;
  std::string hash;
  std::string config;
  std::string layers = kUsualLayers;
  int64_t features = 0;
  int64_t width = 0;
  int64_t adapted_blocks = 0;
  double patch_share = 1;
  bool int8 = true;
  bool embed = false;
  int64_t filter_width = 24;

  void declare(OptionTable& table);

  /// Replaces a backbone of "auto" by the one that suits images like `typical`.
  void choose(ImageShape typical);

  bool is_pretrained() const { return backbone != "none" && backbone != "vectors"; }
};

/// It follows `options`, which must outlive it.
std::unique_ptr<Encoder> make_encoder(EncoderOptions& options);

}  // namespace reverie
