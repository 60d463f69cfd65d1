#include "encoders/published_networks.hpp"

#include "core/fail.hpp"
#include "encoders/resnet.hpp"

namespace reverie {
namespace {

/// From [-1, 1] to what the network was trained on.
RescaleChannels as_trained(const BackboneConfig& config, at::Device device) {
  const auto colours = [&](const std::array<double, 3>& values) {
    return at::tensor(at::ArrayRef(values)).to(device, at::kFloat).view({3, 1, 1});
  };
  const Tensor deviation = colours(config.deviation);
  return {0.5 / deviation, (0.5 - colours(config.mean)) / deviation};
}

}  // namespace

PublishedNetwork PublishedNetwork::read(const Tensor& file, const BackboneConfig& config,
                                        int64_t side, bool int8, const Engine& engine) {
  PublishedNetwork net;
  net.normalisation = sequence(as_trained(config, engine.device()));
  at_place("the backbone", [&] {
    PublishedTensors tensors(file, engine.device());
    net.transformer = VisionTransformer::read(tensors, config, side, engine.activations(), int8);
    if (!net.transformer) net.resnet = frozen(read_resnet(tensors) + sequence(UnitLength{}));
    tensors.require_all_taken();
  });
  return net;
}

Network PublishedNetwork::features(const std::vector<Tap>& taps,
                                   const VisionTransformer::Branch& branch) const {
  return normalisation + (transformer ? transformer->tapped(taps, branch) : resnet);
}

}  // namespace reverie
