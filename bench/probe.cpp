// Hands the results of single parts to the Python checks in this folder, as safetensors files.
// Usage: reverie_probe features BACKBONE SIDE fp32|bf16 DATA OUT
//        reverie_probe umap MODEL DATA OUT

#include "core/fail.hpp"
#include "core/process.hpp"
#include "encoders/published_networks.hpp"
#include "experiment/stream.hpp"
#include "learner/model.hpp"
#include "metrics/umap.hpp"

namespace reverie {
namespace {

NamedTensors features(const std::vector<std::string>& words) {
  const Engine engine({.precision = words[4]});
  const int64_t side = std::stoi(words[3]);
  const Network network = pretrained_network(find_checkpoint(words[2], "", {}).file, side, engine);
  std::vector<std::string> names;
  const TaskData data(Dataset::open(words[5]), {side, side, 3}, names, engine);
  std::vector<Tensor> all;
  data.for_each_batch("features", [&](const Batch& batch) {
    all.push_back(features_of(network, batch.images, engine));
  });
  const Tensor first = data.batch(at::arange(std::min<int64_t>(data.size(), 16))).images;
  return {{"features", at::cat(all)}, {"labels", data.labels()}, {"first_images", first}};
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
  const bool features = count == 7 && words[1] == "features";
  if (!features && (count != 5 || words[1] != "umap")) {
    fmt::print(stderr, "usage: see bench/probe.cpp\n");
    return 2;
  }
  reverie::write_tensor_file(
      words.back(), {{}, features ? reverie::features(words) : reverie::weight_map(words)});
}
