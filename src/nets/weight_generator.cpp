#include "nets/weight_generator.hpp"

#include <cmath>
#include <numbers>

namespace reverie {
namespace {

constexpr int64_t kCellSide = 4;
// Generated weights lie in [0, 1], which is far too large for sums of hundreds of terms.
constexpr double kLayerScale = 0.3;

/// The z at which the activation is steep and in the middle of its range.
double resting_point(WeightActivation activation) {
  return activation == WeightActivation::gaussian ? std::sqrt(std::numbers::ln2) : 0;
}

Tensor generated_layer(int64_t outputs, int64_t code, int64_t inputs, WeightActivation activation,
                       Initializer& initializer) {
  const Tensor weights =
      initializer.uniform({outputs, code, inputs + 1}, 0.1 / std::sqrt(static_cast<double>(code)));
  const Tensor biases =
      initializer.normal({outputs, 1, inputs + 1}, 0.2) + resting_point(activation);
  return at::cat({weights, biases}, 1);
}

}  // namespace

WeightGenerator WeightGenerator::make(ImageShape input, int64_t code, int64_t hidden,
                                      WeightActivation activation, Initializer& initializer) {
  const auto cells = [](int64_t side) { return (side + kCellSide - 1) / kCellSide; };
  const double bound = 1 / std::sqrt(static_cast<double>(input.values()));
  const Linear first{{initializer.uniform({code, input.values()}, bound), at::zeros({code})}};
  return {input,
          at::zeros({input.channels, cells(input.height), cells(input.width)}),
          sequence(first, Tanh{}),
          generated_layer(hidden, code, input.values(), activation, initializer),
          generated_layer(1, code, hidden, activation, initializer),
          activation};
}

void WeightGenerator::grow(int64_t classes, Initializer& initializer) {
  if (output.size(0) > 1) return repeat_first_row(output, 1 + classes);
  append_rows(output, generated_layer(classes, output.size(1) - 1, hidden.size(0), activation,
                                      initializer));
}

Network WeightGenerator::centring() const {
  const Tensor background = at::upsample_bilinear2d(
      brightness.unsqueeze(0), {input.height, input.width}, /*align_corners=*/false);
  return sequence(RescaleChannels{at::full({1}, 0.5, background.options()), 0.5 - background},
                  Flatten{});
}

Network WeightGenerator::network() const {
  // With positive weights, an image's mean would swamp every hidden unit alike.
  const Network mlp = (centres ? sequence(Centre{}) : Network()) +
                      sequence(Generated{hidden, activation}, Rescale{kLayerScale}, LeakyRelu{0},
                               Generated{output, activation}, Rescale{kLayerScale});
  return centring() + sequence(Conditioned{encoder, mlp});
}

Tensor WeightGenerator::code(const Tensor& images, const Pass& pass) const {
  return at::constant_pad_nd(forward(centring() + encoder, to_input(images), pass), {0, 1}, 1);
}

Slots WeightGenerator::slots() {
  return reverie::slots(encoder, "generator.encoder") + Slots{{"generator.brightness", &brightness},
                                                              {"generator.hidden", &hidden, true},
                                                              {"generator.output", &output, true}};
}

Tensor pooled_brightness(const Tensor& images, const Tensor& brightness) {
  return at::adaptive_avg_pool2d((to_input(images).mean(0) + 1) / 2, brightness.sizes().slice(1));
}

}  // namespace reverie
