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

Tensor with_one(const Tensor& rows) {
  return at::constant_pad_nd(rows, {0, 1}, 1);
}

Tensor unit_range(const Tensor& images) {
  return images.permute({0, 3, 1, 2}).to(at::kFloat) / 255;
}

}  // namespace

WeightGenerator WeightGenerator::make(ImageShape input, int64_t code, int64_t hidden,
                                      WeightActivation activation, Initializer& initializer) {
  const auto cells = [](int64_t side) { return (side + kCellSide - 1) / kCellSide; };
  const double bound = 1 / std::sqrt(static_cast<double>(input.values()));
  const Linear first{{initializer.uniform({code, input.values()}, bound), at::zeros({code})}};
  return {at::zeros({input.channels, cells(input.height), cells(input.width)}),
          sequence(first, Tanh{}),
          generated_layer(hidden, code, input.values(), activation, initializer),
          generated_layer(1, code, hidden, activation, initializer), activation};
}

void WeightGenerator::grow(int64_t classes, Initializer& initializer) {
  if (output.size(0) > 1) return repeat_first_row(output, 1 + classes);
  append_rows(output, generated_layer(classes, output.size(1) - 1, hidden.size(0), activation,
                                      initializer));
}

Tensor WeightGenerator::centred(const Tensor& images) const {
  const Tensor background = at::upsample_bilinear2d(
      brightness.unsqueeze(0), {images.size(1), images.size(2)}, /*align_corners=*/false);
  return (unit_range(images) - background).flatten(1);
}

Tensor WeightGenerator::code(const Tensor& centred, const Pass& pass) const {
  return with_one(forward(encoder, centred, pass));
}

Tensor WeightGenerator::logits(const Tensor& images, const Engine& engine) const {
  const auto layer =
      engine.fused() && images.is_cpu() ? generated_linear_fused : generated_linear_plain;
  const Tensor x = centred(images);
  const Tensor h = code(x, {engine});
  // With positive weights, an image's mean would swamp every hidden unit alike.
  const Tensor units =
      (kLayerScale * layer(h, hidden, with_one(x - x.mean(1, true)), activation)).relu();
  return kLayerScale * layer(h, output, with_one(units), activation);
}

Slots WeightGenerator::slots() {
  return reverie::slots(encoder, "generator.encoder") + Slots{{"generator.brightness", &brightness},
                                                              {"generator.hidden", &hidden, true},
                                                              {"generator.output", &output, true}};
}

Tensor pooled_brightness(const Tensor& images, const Tensor& brightness) {
  return at::adaptive_avg_pool2d(unit_range(images).mean(0), brightness.sizes().slice(1));
}

}  // namespace reverie
