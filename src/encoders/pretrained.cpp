#include "encoders/pretrained.hpp"

#include "core/fail.hpp"
#include "encoders/backbone_files.hpp"
#include "encoders/published_networks.hpp"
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

/// How many vectors a network of taps puts end to end. The deeper ones are its first branch's.
int64_t vectors_in(const Network& network) {
  const auto* taps = std::get_if<Concat>(&network.layers.back().kind);
  return taps == nullptr ? 1 : vectors_in(taps->branches[0]) + std::ssize(taps->branches) - 1;
}

/// Each task works on a copy of the model, which need not load what the original has.
std::shared_ptr<const Network> shared_network(const std::string& key,
                                              const std::function<Network()>& load) {
  static std::mutex lock;
  static std::map<std::string, std::weak_ptr<const Network>> in_use;
  std::unique_lock held(lock);
  std::erase_if(in_use, [](const auto& each) { return each.second.expired(); });
  if (auto found = in_use[key].lock()) return found;
  held.unlock();  // Loading may download, and call back into the host.
  auto loaded = std::make_shared<const Network>(load());
  held.lock();
  in_use[key] = loaded;
  return loaded;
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
  const Network loaded = network(engine);
  options_.features = features_of(loaded, black, engine).size(1);
  options_.width = options_.features / vectors_in(loaded);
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
  if (network_) return *network_;
  const Runtime& runtime = engine.runtime();
  const bool can_quantise = engine.device().is_cpu() && engine.fused() && has_int8_blocks();
  if (runtime.precision == "int8" && !can_quantise)
    fail<UsageError>("int8 needs a processor with AVX2, and fused operations on oneDNN 3");
  const BackbonePlan plan{config(), input_shape({}).height, options_.layers,
                          can_quantise && (runtime.precision == "int8" ||
                                           (runtime.precision == "auto" && options_.int8))};
  network_ = shared_network(
      fmt::format("{} {} {} {} {} {} {}", options_.hash, options_.config, plan.side, plan.layers,
                  plan.int8, runtime.device, c10::toString(engine.activations())),
      [&] { return pretrained_network(checked_weights(engine), plan, engine); });
  return *network_;
}

bool PretrainedEncoder::same_as(const Encoder& other) const {
  const auto* theirs = dynamic_cast<const PretrainedEncoder*>(&other);
  return theirs != nullptr && options_.hash == theirs->options_.hash &&
         config().computes_as(theirs->config());
}

void PretrainedEncoder::absorb(const Encoder& other) {
  const auto& theirs = dynamic_cast<const PretrainedEncoder&>(other);
  if (options_.layers != theirs.options_.layers) {
    options_.layers = kLastLayerOnly;
    options_.features = options_.width;
    network_.reset();
  }
  if (theirs.embedded_.numel() == 0) return;
  embedded_ = theirs.embedded_;
  options_.embed = true;
}

Slots PretrainedEncoder::slots() {
  return on_host(of_any_length({{"backbone.file", &embedded_}}));
}

}  // namespace reverie
