#include "nets/classifier.hpp"

#include <cmath>

namespace reverie {

Classifier Classifier::over(Network trunk, int64_t features) {
  return {std::move(trunk), {{at::empty({0, features}), at::empty({0})}}};
}

void Classifier::grow(int64_t classes, Initializer& initializer) {
  const double bound = 1 / std::sqrt(static_cast<double>(features()));
  append_rows(head.weight, initializer.uniform({classes - head.weight.size(0), features()}, bound));
  pad_rows(head.bias, classes);
}

Tensor Classifier::logits(const Tensor& input, const Pass& pass) const {
  return forward(sequence(head), forward(trunk, input, pass), pass);
}

Slots Classifier::slots(const std::string& name, double head_rate) {
  Slots of_head = reverie::slots(head, name + ".head");
  for (Slot& slot : of_head) slot.rate_factor = head_rate;
  return reverie::slots(trunk, name + ".trunk") + of_head;
}

Classifier Classifier::teacher() const {
  return {frozen(clone(trunk)), {{head.weight.detach().clone(), head.bias.detach().clone()}}};
}

Classifier resnet(ImageShape input, int64_t width, Initializer& initializer) {
  // A bias before batch norm does nothing, and a 1x1 shortcut is cheaper after its pooling.
  const auto convolution = [&](int64_t in, int64_t out) {
    return sequence(initializer.conv(in, out, 3, /*bias=*/false), Initializer::batch_norm(out),
                    LeakyRelu{});
  };
  Network trunk = sequence(Residual{convolution(input.channels, width),
                                    sequence(initializer.conv(input.channels, width, 1))});
  for (int64_t in = width; in < 16 * width; in *= 2) {
    const Network main = sequence(Initializer::batch_norm(in), LeakyRelu{}) +
                         convolution(in, 2 * in) + sequence(AveragePool{});
    trunk =
        trunk + sequence(Residual{main, sequence(AveragePool{}, initializer.conv(in, 2 * in, 1))});
  }
  return Classifier::over(trunk + sequence(LeakyRelu{}, GridPool{1}), 16 * width);
}

Classifier mlp(ImageShape input, int64_t hidden, Initializer& initializer, int64_t layers) {
  Network trunk = sequence(Flatten{}, Rescale{0.5, 0.5});
  for (int64_t layer = 0; layer < layers; ++layer) {
    trunk = trunk + sequence(initializer.linear(layer == 0 ? input.values() : hidden, hidden),
                             LeakyRelu{0});
  }
  return Classifier::over(trunk, hidden);
}

Classifier cnn(ImageShape input, Initializer& initializer) {
  // ReLU and max pooling commute, and pooling first leaves a quarter of the work.
  const Network first = sequence(initializer.conv(input.channels, 32, 3), MaxPool{}, LeakyRelu{0});
  const Network second = sequence(initializer.conv(32, 64, 3), MaxPool{}, LeakyRelu{0});
  return Classifier::over(
      sequence(Rescale{0.5, 0.5}) + first + second + sequence(Flatten{}, Dropout{0.5}),
      64 * (input.height / 4) * (input.width / 4));
}

}  // namespace reverie
