#include "encoders/resnet.hpp"

#include "core/fail.hpp"

namespace reverie {
namespace {

Network conv(PublishedTensors& tensors, const std::string& name, const std::string& norm,
             int64_t stride) {
  return sequence(
      Conv{{tensors.take(name + ".weight")}, stride},
      BatchNorm{tensors.take(norm + ".weight"),
                tensors.take(norm + ".bias"),
                {tensors.take(norm + ".running_mean"), tensors.take(norm + ".running_var")}});
}

Residual residual(PublishedTensors& tensors, const std::string& block, int64_t stride) {
  const bool bottleneck = tensors.has(block + "conv3.weight");
  const auto numbered = [&](int number) {
    const bool strided = number == (bottleneck ? 2 : 1);
    return conv(tensors, fmt::format("{}conv{}", block, number),
                fmt::format("{}bn{}", block, number), strided ? stride : 1);
  };
  Residual layer{numbered(1) + sequence(LeakyRelu{0}) + numbered(2), {}};
  if (bottleneck) layer.main = layer.main + sequence(LeakyRelu{0}) + numbered(3);
  if (tensors.has(block + "downsample.0.weight"))
    layer.shortcut = conv(tensors, block + "downsample.0", block + "downsample.1", stride);
  return layer;
}

}  // namespace

Network read_resnet(PublishedTensors& tensors) {
  Network network = conv(tensors, "conv1", "bn1", 2) + sequence(MaxPool{3, 1}, LeakyRelu{0});
  for (int stage = 1; stage <= 4; ++stage) {
    for (int index = 0; tensors.has(fmt::format("layer{}.{}.conv1.weight", stage, index));
         ++index) {
      const int64_t stride = stage > 1 && index == 0 ? 2 : 1;
      network =
          network + sequence(residual(tensors, fmt::format("layer{}.{}.", stage, index), stride),
                             LeakyRelu{0});
    }
  }
  return network + sequence(GridPool{1});
}

}  // namespace reverie
