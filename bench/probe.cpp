// Hands the results of single parts to the Python checks in this folder, as safetensors files.
// Usage: reverie_probe features BACKBONE SIDE fp32|bf16|int8 DATA OUT
//        reverie_probe encode MODEL DATA OUT
//        reverie_probe umap MODEL DATA OUT

#include "core/fail.hpp"
#include "core/process.hpp"
#include "encoders/backbone_files.hpp"
#include "encoders/published_networks.hpp"
#include "experiment/stream.hpp"
#include "learner/model.hpp"
#include "metrics/umap.hpp"

namespace reverie {
namespace {

NamedTensors encoded(const Network& network, ImageShape shape, const std::string& source,
                     const Engine& engine) {
  std::vector<std::string> names;
  const TaskData data(Dataset::open(source), shape, names, engine);
  std::vector<Tensor> all;
  data.for_each_batch("features", [&](const Batch& batch) {
    all.push_back(features_of(network, batch.images, engine));
  });
  const Tensor first = data.batch(at::arange(std::min<int64_t>(data.size(), 16))).images;
  return {{"features", at::cat(all)}, {"labels", data.labels()}, {"first_images", first}};
}

NamedTensors backbone_features(const std::vector<std::string>& words) {
  const Engine engine({.precision = words[4]});
  BackboneFiles files(words[2], "", engine.runtime());
  const BackboneConfig config = files.config();
  const int64_t side = words[3] == "0" ? config.side : std::stoi(words[3]);
  return encoded(pretrained_network(files.weights(),
                                    {config, side, kLastLayerOnly, words[4] == "int8"}, engine),
                 {side, side, 3}, words[5], engine);
}

NamedTensors model_features(const std::vector<std::string>& words) {
  const Model model = load_model(words[2], at::kCPU);
  if (model.statistical() == nullptr) fail("the model has no encoder of its own");
  const Engine engine;
  return encoded(frozen(model.statistical()->features(engine)), model.record.input, words[3],
                 engine);
}

NamedTensors weight_map(const std::vector<std::string>& words) {
  const Model model = load_model(words[2], at::kCPU);
  const Dataset images = thinned(Dataset::open(words[3]), 600);
  const Tensor weights = model.method->generated_weights(
      images.images().read_whole(images.images().items, model.record.input), Engine());
  return {{"weights", weights}, {"places", umap(weights, Random(0))}};
}

}  // namespace
}  // namespace reverie

int main(int count, char** arguments) {
  reverie::tune_process();
  const std::vector<std::string> words(arguments, arguments + count);
  const std::string mode = count > 1 ? words[1] : "";
  reverie::NamedTensors (*probe)(const std::vector<std::string>&) = nullptr;
  if (mode == "features" && count == 7) probe = reverie::backbone_features;
  if (mode == "encode" && count == 5) probe = reverie::model_features;
  if (mode == "umap" && count == 5) probe = reverie::weight_map;
  if (probe == nullptr) {
    fmt::print(stderr, "usage: see bench/probe.cpp\n");
    return 2;
  }
  reverie::write_tensor_file(words.back(), {{}, probe(words)});
}
