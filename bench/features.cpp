// Writes a backbone's inputs and features for DATA to a safetensors file, for backbone_check.py.
// Usage: reverie_features BACKBONE SIDE fp32|bf16 DATA OUT

#include "core/fail.hpp"
#include "core/process.hpp"
#include "data/task_data.hpp"
#include "nets/pretrained.hpp"
#include "store/safetensors.hpp"

int main(int count, char** words) {
  using namespace reverie;
  tune_process();
  if (count != 6) {
    fmt::print(stderr, "usage: reverie_features BACKBONE SIDE fp32|bf16 DATA OUT\n");
    return 2;
  }
  const Engine engine({.precision = words[3]});
  const int64_t side = std::stoi(words[2]);
  const Network network = pretrained_network(find_checkpoint(words[1], "", {}).file, side, engine);
  std::vector<std::string> names;
  const TaskData data(Dataset::open(words[4]), {side, side, 3}, names, engine);
  std::vector<Tensor> features;
  data.for_each_batch("features", [&](const Batch& batch) {
    features.push_back(forward(network, to_input(batch.images), {engine}));
  });
  const Tensor first = data.batch(at::arange(std::min<int64_t>(data.size(), 16))).images;
  write_tensor_file(
      words[5],
      {{}, {{"features", at::cat(features)}, {"labels", data.labels()}, {"first_images", first}}});
}
