#include "encoders/pretrained.hpp"

#include "core/fail.hpp"
#include "encoders/backbone_files.hpp"
#include "encoders/published_networks.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

void require_hash(const Tensor& file, const EncoderOptions& options) {
  if (const std::string found = hash_of(file); found != options.hash) {
    fail("'{}' has other weights (hash {}) than the model learned with ({})", options.backbone,
         found, options.hash);
  }
}

}  // namespace

void PretrainedEncoder::locate(const Engine& engine) {
  BackboneFiles files(options_.backbone, options_.revision, engine.runtime());
  if (options_.hash.empty()) options_.config = files.config().text();
  const Tensor weights = files.weights();
  options_.backbone = files.name();
  options_.revision = files.revision();
  if (options_.hash.empty()) options_.hash = hash_of(weights);
  require_hash(weights, options_);
  const ImageShape shape = input_shape({});
  const Tensor black =
      at::zeros({1, shape.height, shape.width, 3}, at::device(engine.device()).dtype(at::kByte));
  options_.features = features_of(network(engine), black, engine).size(1);
}

void PretrainedEncoder::relocate(const std::string& before, const Engine& engine) {
  const std::string revision = std::exchange(options_.revision, "");
  options_.folder.clear();
  locate(engine);
  if (revision.empty() || !options_.revision.empty()) return;
  // The name and the revision are what lets another machine find the weights.
  options_.folder = std::exchange(options_.backbone, before);
  options_.revision = revision;
}

void PretrainedEncoder::embed_as_asked(const Engine& engine) {
  if (options_.embed == (embedded_.numel() > 0)) return;
  embedded_ = options_.embed ? checked_weights(engine) : at::empty({0}, at::kByte);
}

ImageShape PretrainedEncoder::input_shape(ImageShape /*native*/) const {
  const int64_t side = options_.input.size > 0 ? options_.input.size : config().side;
  return {side, side, options_.input.colour == "grey" ? 1 : 3};
}

Tensor PretrainedEncoder::checked_weights(const Engine& engine) const {
  std::error_code ignored;
  const std::string& place =
      fs::is_directory(options_.folder, ignored) ? options_.folder : options_.backbone;
  const Tensor file = embedded_.numel() > 0
                          ? embedded_
                          : BackboneFiles(place, options_.revision, engine.runtime()).weights();
  require_hash(file, options_);
  return file;
}

Network PretrainedEncoder::network(const Engine& engine) const {
  const std::scoped_lock lock(loading_);
  if (!network_) {
    network_ =
        pretrained_network(checked_weights(engine), config(), input_shape({}).height, engine) +
        sequence(UnitLength{});
  }
  return *network_;
}

bool PretrainedEncoder::same_as(const Encoder& other) const {
  const auto* theirs = dynamic_cast<const PretrainedEncoder*>(&other);
  return theirs != nullptr && options_.hash == theirs->options_.hash && size() == other.size() &&
         config().computes_as(theirs->config());
}

void PretrainedEncoder::absorb(const Encoder& other) {
  const Tensor& theirs = dynamic_cast<const PretrainedEncoder&>(other).embedded_;
  if (theirs.numel() == 0) return;
  embedded_ = theirs;
  options_.embed = true;
}

Slots PretrainedEncoder::slots() {
  return on_host(of_any_length({{"backbone.file", &embedded_}}));
}

}  // namespace reverie
