#include "gradient_checks.hpp"

#include "nets/classifier.hpp"
#include "nets/generator.hpp"
#include "nets/plain_net.hpp"
#include "nets/weight_generator.hpp"
#include "store/safetensors.hpp"
#include "train/inversion.hpp"
#include "train/losses.hpp"

namespace reverie {
namespace {

constexpr int64_t kBatch = 12;

void write_check(const fs::path& path, const Slots& trained, NamedTensors others,
                 const std::function<Tensor()>& loss) {
  others.merge(snapshot(trained));
  for (const Slot& slot : trained) slot.tensor->set_requires_grad(slot.trainable);
  const Tensor value = loss();
  value.backward();
  others["loss"] = value.detach();
  for (const Slot& slot : trained) {
    if (slot.trainable) others["gradient." + slot.name] = slot.tensor->grad();
    slot.tensor->set_requires_grad(false);
  }
  write_tensor_file(path, {{}, others});
}

}  // namespace

void write_gradient_checks(const fs::path& folder) {
  const Engine engine({.precision = "fp32"});
  const Random random(0);
  const Tensor labels = random.integers({kBatch}, 6);
  const Tensor pixels = random.integers({kBatch, 32, 32, 1}, 256).to(at::kByte);
  const Tensor noise = random.normal({kBatch, 112});
  const Moments classes{random.fork(1).uniform({6, 512}), random.fork(2).uniform({6, 512})};
  NamedTensors inputs = {{"labels", labels},
                         {"pixels", pixels.permute({0, 3, 1, 2})},
                         {"noise", noise},
                         {"statistics.means", classes.mean},
                         {"statistics.variances", classes.variance}};

  Initializer initializer(random);
  Classifier classifier = resnet({32, 32, 1}, 32, initializer);
  classifier.grow(6, initializer);
  write_check(folder / "replay-step.check", classifier.slots(), inputs, [&] {
    const auto logits = classifier.logits(to_input(pixels), {engine, Mode::training}).chunk(2);
    return mixed_loss(focal_loss(logits[0], labels.chunk(2)[0], 2),
                      cross_entropies(logits[1], labels.chunk(2)[1]).mean(), 3, 6);
  });

  PlainNet trunk = PlainNet::make({32, 32, 3}, 64, initializer);
  Linear head{{random.fork(3).normal({40, PlainNet::top_size(64)}) / 16, at::zeros({40})}};
  const Tensor colours = random.integers({kBatch, 32, 32, 3}, 256).to(at::kByte);
  write_check(folder / "scratch-step.check", trunk.slots("trunk") + slots(head, "trunk.head"),
              {{"labels", labels}, {"pixels", colours.permute({0, 3, 1, 2})}}, [&] {
                const Tensor logits = forward(
                    head, forward(trunk.top(), to_input(colours), {engine, Mode::training}));
                return at::cross_entropy_loss(logits, labels, {}, at::Reduction::Mean, -1, 0.1);
              });

  WeightGenerator weights =
      WeightGenerator::make({32, 32, 1}, 32, 128, WeightActivation::gaussian, initializer);
  weights.grow(6, initializer);
  write_check(folder / "ewgn-step.check", weights.slots(), inputs, [&] {
    return cross_entropies(forward(weights.network(), to_input(pixels), {engine}), labels + 1)
        .mean();
  });

  Generator generator = Generator::biggan({32, 32, 1}, 32, initializer);
  generator.grow(6, initializer);
  tensors_of(generator.slots())
      .at("generator.body.4.gate")
      .fill_(0.5);  // At 0 attention does nothing.
  inputs.merge(snapshot(classifier.slots()));
  write_check(folder / "generator-step.check", generator.slots(), inputs, [&] {
    const Tensor images = generator.generate(labels, noise, engine, Mode::training);
    std::vector<NormObservation> norms;
    const Tensor features =
        forward(packed(classifier.trunk), images, {.engine = engine, .norms = &norms});
    const auto [variance, mean] = at::var_mean(features, 0, /*unbiased=*/false);
    return cross_entropies(forward(classifier.head, features), labels).mean() +
           moment_distance({mean, variance}, merge_moments(classes, labels)) +
           batch_norm_loss(norms) +
           diversity_loss(images.narrow(0, 0, kBatch / 3),
                          images.narrow(0, kBatch / 2, kBatch / 3)) +
           smoothing_loss(images);
  });
}

}  // namespace reverie
