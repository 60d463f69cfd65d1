#include "train/task.hpp"

#include <algorithm>

namespace reverie {
namespace {

constexpr int64_t kMostHeldOutOfAClass = 200;
constexpr int64_t kMostHeldOut = 8192;  // Their features wait in memory.

}  // namespace

int64_t Task::held_out(int64_t label, int64_t images, double share) const {
  if (label < classes.old) return 0;
  const int64_t most =
      std::clamp<int64_t>(kMostHeldOut / (classes.total - classes.old), 1, kMostHeldOutOfAClass);
  return std::min(most, static_cast<int64_t>(share * static_cast<double>(images)));
}

Tensor features_of(const Network& network, const Tensor& images, const Engine& engine) {
  std::vector<Tensor> parts;
  for (const Tensor& part : images.split(images_per_pass({images.size(1), images.size(2)}))) {
    parts.push_back(forward(network, to_input(part), {engine}));
  }
  return parts.size() == 1 ? parts[0] : at::cat(parts);
}

}  // namespace reverie
