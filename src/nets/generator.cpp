#include "nets/generator.hpp"

#include <bit>
#include <cmath>

namespace reverie {
namespace {

constexpr int64_t kSeedNoise = 64;
constexpr int64_t kBlockNoise = 16;
constexpr int64_t kEmbedding = 8;
constexpr int64_t kSeedSide = 4;
constexpr int64_t kAttentionSide = 16;
constexpr int64_t kImagesPerPass = 256;

Residual upsampling_block(int64_t in, int64_t out, std::size_t condition,
                          Initializer& initializer) {
  const auto norm = [&](int64_t channels) {
    return ConditionalNorm{Initializer::batch_norm(channels),
                           initializer.spectral_linear(kEmbedding + kBlockNoise, channels),
                           initializer.spectral_linear(kEmbedding + kBlockNoise, channels),
                           condition};
  };
  // In braces, which fix the order in which the layers draw their numbers.
  const Network main{{{norm(in)},
                      {LeakyRelu{}},
                      {Upsample{}},
                      {initializer.spectral_conv(in, out, 3, /*bias=*/false)},
                      {norm(out)},
                      {LeakyRelu{}},
                      {initializer.spectral_conv(out, out, 3, /*bias=*/false)}}};
  // The 1x1 shortcut is cheaper before its upsampling, and carries the block's one bias.
  return {main, sequence(initializer.spectral_conv(in, out, 1), Upsample{})};
}

SelfAttention attention(int64_t channels, Initializer& initializer) {
  const int64_t keys = std::max<int64_t>(1, channels / 8);
  const int64_t values = std::max<int64_t>(1, channels / 2);
  const auto projection = [&](int64_t in, int64_t out) {
    return initializer.spectral_conv(in, out, 1, /*bias=*/false);
  };
  return {projection(channels, keys), projection(channels, keys), projection(channels, values),
          projection(values, channels), at::zeros({1})};
}

}  // namespace

Generator Generator::biggan(ImageShape output, int64_t width, Initializer& initializer) {
  Generator generator{{}, at::empty({0, kEmbedding})};
  int64_t channels = width * output.height / kSeedSide;
  const int64_t seed_values = channels * kSeedSide * kSeedSide;
  Network& body = generator.body;
  body = sequence(
      Linear{{initializer.orthogonal({seed_values, kSeedNoise}), at::zeros({seed_values})}},
      Unflatten{kSeedSide});
  for (int64_t side = 2 * kSeedSide; side <= output.height; side *= 2) {
    body =
        body + sequence(upsampling_block(channels, channels / 2, generator.blocks++, initializer));
    channels /= 2;
    if (side == kAttentionSide) body = body + sequence(attention(channels, initializer));
  }
  body = body + sequence(Initializer::batch_norm(channels), LeakyRelu{},
                         initializer.spectral_conv(channels, output.channels, 1), Tanh{});
  return generator;
}

void Generator::grow(int64_t classes, Initializer& initializer) {
  append_rows(embeddings, initializer.normal({classes - embeddings.size(0), kEmbedding},
                                             1 / std::sqrt(static_cast<double>(kEmbedding))));
}

int64_t Generator::noise_size() const {
  return kSeedNoise + (blocks * kBlockNoise);
}

Tensor Generator::generate(const Tensor& labels, const Tensor& noise, const Engine& engine,
                           Mode mode) const {
  const Tensor z = upload(noise, engine.device());
  const Tensor embedded = at::embedding(embeddings, upload(labels, engine.device()));
  Pass pass{engine, mode};
  for (const Tensor& part : z.slice(1, kSeedNoise).split(kBlockNoise, 1)) {
    pass.conditions.push_back(at::cat({embedded, part}, 1));
  }
  return forward(body, z.slice(1, 0, kSeedNoise), pass);
}

Tensor Generator::sample(const Tensor& labels, double truncation, Random random,
                         const Engine& engine) const {
  std::vector<Tensor> parts;
  for (const Tensor& part : labels.split(kImagesPerPass)) {
    const Tensor noise =
        random.fork(std::ssize(parts)).truncated_normal({part.size(0), noise_size()}, truncation);
    parts.push_back(to_pixels(generate(part, noise, engine)));
  }
  return at::cat(parts);
}

Generator Generator::clone() const {
  return {reverie::clone(body), embeddings.detach().clone(), blocks};
}

Slots Generator::slots() {
  return reverie::slots(body, "generator.body") +
         Slots{{"generator.embeddings", &embeddings, true}};
}

}  // namespace reverie
