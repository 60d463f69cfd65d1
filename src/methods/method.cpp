#include "methods/method.hpp"

namespace reverie {

Tensor features_of(const Network& trunk, const Tensor& images, const Engine& engine) {
  std::vector<Tensor> parts;
  for (const Tensor& part : images.split(images_per_pass({images.size(1), images.size(2)}))) {
    parts.push_back(forward(trunk, to_input(part), {engine}));
  }
  return parts.size() == 1 ? parts[0] : at::cat(parts);
}

}  // namespace reverie
