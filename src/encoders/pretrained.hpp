#pragma once

#include <mutex>

#include "encoders/encoder.hpp"
#include "encoders/published_networks.hpp"

namespace reverie {

/// A published network's own output, vectors from its middle layers, and its output through any
/// adapters. Its weights' hash is its identity.
class PretrainedEncoder final : public Encoder {
 public:
  explicit PretrainedEncoder(EncoderOptions& options) : options_(options) {}

  /// Finds the weights, and fills in their name, revision, hash, config and number of features.
  /// Throws if the options already have another hash.
  void locate(const Engine& engine);

  /// The same once the options name another place than `before` for the same weights.
  void relocate(const std::string& before, const Engine& engine);

  /// Stores the weights in the model, or takes them out, as the options say.
  void embed_as_asked(const Engine& engine);

  /// Loaded on first use, so that info, classes and merge need no weights.
  const PublishedNetwork& published(const Engine& engine) const;

  /// The same, with gradients.
  PublishedNetwork trainable(const Engine& engine) const;

  std::vector<Tap> taps() const { return parse_taps(options_.layers); }
  void adopt(Adapters adapters);

  ImageShape input_shape(ImageShape native) const override;
  std::string resize_filter() const override { return config().filter; }
  void build(ImageShape input, Initializer& initializer) override;
  int64_t size() const override;
  int64_t main_size() const override { return options_.width; }
  int64_t plain_size() const override { return options_.features; }
  Tensor plain(const Tensor& features, const Engine& engine) const override;
  void drop_adapters() override { adopt(Adapters::none(options_.width)); }
  void fit(const Task& task, double /*held_out*/) override { embed_as_asked(task.engine); }
  Network network(const Engine& engine) const override;
  std::optional<TracedNetwork> traced(const Engine& engine) const override;
  bool same_as(const Encoder& other) const override;
  void absorb(const Encoder& other) override;
  double twin_distance() const override { return 0.1; }
  Slots slots() override;

 private:
  BackboneConfig config() const { return BackboneConfig::parse(options_.config); }

  /// Throws unless they are the weights that the model learned with.
  Tensor checked_weights(const Engine& engine) const;

  EncoderOptions& options_;
  Tensor embedded_ = at::empty({0}, at::kByte);
  Adapters adapters_ = Adapters::none(0);
  mutable std::mutex loading_;
  mutable std::shared_ptr<const PublishedNetwork> published_;
};

}  // namespace reverie
