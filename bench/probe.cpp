// Hands a model's generated weights and their UMAP to umap_check.py, as a safetensors file.

#include "core/fail.hpp"
#include "core/process.hpp"
#include "experiment/stream.hpp"
#include "learner/model.hpp"
#include "metrics/umap.hpp"

namespace reverie {
namespace {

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
  if (count != 5 || words[1] != "umap") {
    fmt::print(stderr, "usage: reverie_probe umap MODEL DATA OUT\n");
    return 2;
  }
  reverie::write_tensor_file(words.back(), {{}, reverie::weight_map(words)});
}
