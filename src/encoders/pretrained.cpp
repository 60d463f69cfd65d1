#include "encoders/pretrained.hpp"

#include <cmath>

#include "core/fail.hpp"
#include "encoders/backbone_files.hpp"
#include "ops/int8_block.hpp"
#include "store/safetensors.hpp"

namespace reverie {
namespace {

void require_hash(const Tensor& file, const EncoderOptions& options) {
  if (const std::string found = hash_of(file); found != options.hash) {
    fail("'{}' has other weights (hash {}) than the model learned with ({})", options.backbone,
         found, options.hash);
  }
}

/// Each task works on a copy of the model, which need not load what the original has.
std::shared_ptr<const PublishedNetwork> shared_network(
    const std::string& key, const std::function<PublishedNetwork()>& load) {
  static std::mutex lock;
  static std::map<std::string, std::weak_ptr<const PublishedNetwork>> in_use;
  std::unique_lock held(lock);
  std::erase_if(in_use, [](const auto& each) { return each.second.expired(); });
  if (auto found = in_use[key].lock()) return found;
  held.unlock();  // Loading may download, and call back into the host.
  auto loaded = std::make_shared<const PublishedNetwork>(load());
  held.lock();
  in_use[key] = loaded;
  return loaded;
}

}  // namespace

void PretrainedEncoder::locate(const Engine& engine) {
  BackboneFiles files(options_.backbone, options_.revision, engine.runtime());
  const bool is_new = options_.hash.empty();
  if (is_new) options_.config = files.config().text();
  const Tensor weights = files.weights();
  options_.backbone = files.name();
  options_.revision = files.revision();
  if (is_new) options_.hash = hash_of(weights);
  require_hash(weights, options_);
  if (!is_new && options_.width > 0) return;
  if (const int64_t patch = patch_side(weights);
      is_new && patch > 0 && options_.input.size == 0 && options_.patch_share < 1) {
    const double side = static_cast<double>(config().side) * std::sqrt(options_.patch_share);
    options_.input.size =
        patch * std::max<int64_t>(1, std::lround(side / static_cast<double>(patch)));
  }
  const PublishedNetwork& net = published(engine);
  if (net.transformer) {
    options_.width = net.transformer->norm.gain.size(0);
    options_.features = options_.width * net.transformer->vectors_of_last(
                                             std::ssize(net.transformer->blocks), taps());
    return;
  }
  const ImageShape shape = input_shape({});
  const Tensor black =
      at::zeros({1, shape.height, shape.width, 3}, at::device(engine.device()).dtype(at::kByte));
  options_.features = options_.width = features_of(net.features(), black, engine).size(1);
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
  embedded_ = options_.embed ? checked_weights(engine).clone() : at::empty({0}, at::kByte);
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

const PublishedNetwork& PretrainedEncoder::published(const Engine& engine) const {
  const std::scoped_lock lock(loading_);
  if (published_) return *published_;
  const Runtime& runtime = engine.runtime();
  const bool can_quantise = engine.device().is_cpu() && engine.fused() && has_int8_blocks();
  if (runtime.precision == "int8" && !can_quantise)
    fail<UsageError>("int8 needs a processor with AVX2, and fused operations on oneDNN 3");
  const bool int8 = can_quantise &&
                    (runtime.precision == "int8" || (runtime.precision == "auto" && options_.int8));
  const int64_t side = input_shape({}).height;
  published_ = shared_network(
      fmt::format("{} {} {} {} {} {}", options_.hash, options_.config, side, int8, runtime.device,
                  c10::toString(engine.activations())),
      [&] {
        return PublishedNetwork::read(checked_weights(engine), config(), side, int8, engine);
      });
  return *published_;
}

PublishedNetwork PretrainedEncoder::trainable(const Engine& engine) const {
  return PublishedNetwork::read(checked_weights(engine), config(), input_shape({}).height,
                                /*int8=*/false, engine);
}

void PretrainedEncoder::build(ImageShape /*input*/, Initializer& /*initializer*/) {
  if (options_.width < 1 || options_.width > options_.features)
    fail("its backbone's width does not suit its features");
  adapters_ = Adapters::none(options_.width);
  if (options_.adapted_blocks > 0)
    adapters_ = Adapters::fresh(options_.adapted_blocks, options_.width, Random(0));
}

void PretrainedEncoder::adopt(Adapters adapters) {
  adapters_ = std::move(adapters);
  options_.adapted_blocks = adapters_.blocks();
}

int64_t PretrainedEncoder::size() const {
  return options_.features + (options_.adapted_blocks > 0 ? options_.width : 0);
}

Tensor PretrainedEncoder::plain(const Tensor& features, const Engine& engine) const {
  const auto& transformer = published(engine).transformer;
  if (adapters_.blocks() == 0 || !transformer) return features;
  const int64_t start = options_.width * transformer->vectors_of_last(adapters_.blocks(), taps());
  return at::cat({features.slice(1, 0, start), features.slice(1, start + options_.width)}, 1);
}

Network PretrainedEncoder::network(const Engine& engine) const {
  const PublishedNetwork& net = published(engine);
  return net.transformer ? net.features(taps(), net.transformer->adapted(adapters_))
                         : net.features();
}

std::optional<TracedNetwork> PretrainedEncoder::traced(const Engine& engine) const {
  if (!published(engine).transformer) return {};
  PublishedNetwork net = trainable(engine);
  if (!net.transformer || net.transformer->blocks.size() < 2) return {};
  VisionTransformer& own = *net.transformer;
  TracedNetwork traced{.network = {}, .side = input_shape({}).height / own.embedding.patch};
  const Custom keep{[all = traced.tokens](const Tensor& tokens) {
    return all->emplace_back(tokens.requires_grad() ? tokens : tokens.detach().requires_grad_());
  }};
  for (std::size_t i = (own.blocks.size() / 2) - 1; i + 1 < own.blocks.size(); ++i, ++traced.depths)
    own.blocks[i].whole = own.blocks[i].whole + sequence(keep);
  traced.network = net.features(taps(), own.adapted(adapters_));
  return traced;
}

bool PretrainedEncoder::same_as(const Encoder& other) const {
  const auto* theirs = dynamic_cast<const PretrainedEncoder*>(&other);
  return theirs != nullptr && options_.hash == theirs->options_.hash &&
         config().computes_as(theirs->config());
}

void PretrainedEncoder::absorb(const Encoder& other) {
  const auto& theirs = dynamic_cast<const PretrainedEncoder&>(other);
  if (options_.layers != theirs.options_.layers || !adapters_.same_as(theirs.adapters_))
    drop_adapters();
  if (options_.layers != theirs.options_.layers) {
    options_.layers = kLastLayerOnly;
    options_.features = options_.width;
  }
  if (theirs.embedded_.numel() == 0) return;
  embedded_ = theirs.embedded_;
  options_.embed = true;
}

Slots PretrainedEncoder::slots() {
  return on_host(of_any_length({{"backbone.file", &embedded_}})) +
         (adapters_.blocks() > 0 ? adapters_.slots() : Slots());
}

}  // namespace reverie
