#include "encoders/published_networks.hpp"

#include "core/fail.hpp"
#include "encoders/resnet.hpp"
#include "encoders/vision_transformer.hpp"

namespace reverie {
namespace {

/// From [-1, 1] to what the network was trained on.
RescaleChannels normalisation(const BackboneConfig& config, at::Device device) {
  const auto colours = [&](const std::array<double, 3>& values) {
    return at::tensor(at::ArrayRef(values)).to(device, at::kFloat).view({3, 1, 1});
  };
  const Tensor deviation = colours(config.deviation);
  return {0.5 / deviation, (0.5 - colours(config.mean)) / deviation};
}

}  // namespace

Network pretrained_network(const Tensor& file, const BackbonePlan& plan, const Engine& engine) {
  const std::vector<Tap> taps = parse_taps(plan.layers);
  Network network = sequence(normalisation(plan.config, engine.device()));
  at_place("the backbone", [&] {
    PublishedTensors tensors(file, engine.device());
    const auto transformer =
        VisionTransformer::read(tensors, plan.config, plan.side, engine.activations(), plan.int8);
    network = network + (transformer ? transformer->tapped(taps)
                                     : read_resnet(tensors) + sequence(UnitLength{}));
    tensors.require_all_taken();
  });
  return frozen(std::move(network));
}

}  // namespace reverie
