#include "methods/adaptation.hpp"

#include "stats/head.hpp"

namespace reverie {
namespace {

// Fewer images could not show a gain, and would teach the adapters their own quirks.
constexpr int64_t kLeastImagesOfAClass = 24;
constexpr int64_t kLeastImages = 200;
constexpr int64_t kMostImages = 640;
constexpr int64_t kOneHeldOutIn = 4;
constexpr int64_t kLeastSteps = 30;
constexpr double kAccuracyWithoutRoom = 0.98;
constexpr double kLeastStandardErrors = 2;
constexpr double kCosineScale = 16;
// What two cores sustain in training, in operations a second.
constexpr double kRateInBf16 = 4e11;
constexpr double kRateInFp32 = 1.2e11;

struct Sample {
  Tensor positions;  ///< Among the task's images.
  Tensor labels;     ///< Counted from 0 among the sample's classes.
  Tensor is_held;

  int64_t classes() const { return labels.max().item<int64_t>() + 1; }
};

/// As many of each class as may be, from the largest classes.
std::optional<Sample> sample_of(const Task& task) {
  std::vector<Tensor> members = task.data.members_in_secret_order();
  std::erase_if(members, [](const Tensor& own) { return own.size(0) < kLeastImagesOfAClass; });
  std::ranges::stable_sort(members, std::greater(), [](const Tensor& own) { return own.size(0); });
  members.resize(std::min<std::size_t>(members.size(), kMostImages / kLeastImagesOfAClass));
  std::array<std::vector<Tensor>, 3> parts;
  int64_t taken = 0;
  for (int64_t label = std::ssize(members) - 1; label >= 0; --label) {
    const Tensor own = members[label].slice(0, 0, (kMostImages - taken) / (label + 1));
    taken += own.size(0);
    parts[0].push_back(own);
    parts[1].push_back(at::full_like(own, label));
    parts[2].push_back(at::arange(own.size(0)) % kOneHeldOutIn == 0);
  }
  if (members.size() < 2 || taken < kLeastImages) return std::nullopt;
  return Sample{at::cat(parts[0]), at::cat(parts[1]), at::cat(parts[2])};
}

/// A count of work and not a clock, so that the model does not depend on how busy the machine is.
int64_t affordable_steps(const VisionTransformer& net, int64_t blocks, const Engine& engine,
                         const AdaptationOptions& options) {
  if (!engine.device().is_cpu()) return options.schedule.steps;
  const auto tokens = static_cast<double>(net.embedding.positions.size(0));
  const auto width = static_cast<double>(net.embedding.positions.size(1));
  // Forward and backward through frozen blocks, of which the last costs about half.
  const double per_image =
      (static_cast<double>(blocks) - 0.5) * tokens * width * ((48 * width) + (12 * tokens));
  const double rate = engine.activations() == at::kBFloat16 ? kRateInBf16 : kRateInFp32;
  const double steps =
      options.seconds * rate / per_image / static_cast<double>(options.schedule.batch);
  return std::min(options.schedule.steps, static_cast<int64_t>(steps));
}

/// For each held-out image, under a head that is solved from the others.
struct Scores {
  Tensor is_right;
  Tensor loss;  ///< The Brier score, which one wild answer cannot swing.

  static Scores of(const Tensor& features, int64_t main_features, const Sample& sample,
                   const Task& task) {
    std::vector<ClassPart> parts;
    for (int64_t label = 0; label < sample.classes(); ++label) {
      const Tensor own = (sample.labels == label) & ~sample.is_held;
      parts.push_back(with_images(ClassPart::empty(features.size(1)), features.index({own}), {},
                                  task.data.secret(sample.positions.index({own}))));
    }
    const Head head = solve_head(Statistics::of(parts, features.size(1)),
                                 {.ridge = {.main_features = main_features}}, task.engine);
    const Tensor logits =
        forward(sequence(head.layer()), features.index({sample.is_held}), {task.engine});
    const Tensor labels = sample.labels.index({sample.is_held});
    return {(logits.argmax(1) == labels).to(at::kFloat),
            (logits.softmax(1) - at::one_hot(labels, sample.classes())).square().sum(1)};
  }

  double accuracy() const { return is_right.mean().item<double>(); }

  /// By a paired test of the losses.
  bool are_better_than(const Scores& other) const {
    const Tensor gains = other.loss - loss;
    const double error = gains.std().item<double>() / std::sqrt(static_cast<double>(gains.size(0)));
    return accuracy() > other.accuracy() &&
           gains.mean().item<double>() > kLeastStandardErrors * error;
  }
};

/// Ranks may round differently, and must all go the same way.
bool agreed(bool own, const Engine& engine) {
  const Tensor votes = at::full({1}, own ? 1.0F : 0.0F);
  engine.sum_over_ranks({votes});
  return votes.item<int64_t>() == engine.ranks();
}

/// With a cosine classifier, which starts at the classes' means.
Adapters train_adapters(const VisionTransformer& net, int64_t blocks, const Tensor& tokens,
                        const Tensor& outputs, const Sample& sample, const Task& task,
                        const Schedule& schedule) {
  const at::Device device = task.engine.device();
  const Tensor training = (~sample.is_held).nonzero().flatten();
  const Tensor labels = sample.labels.index({training});
  Adapters adapters = Adapters::fresh(blocks, outputs.size(1), task.random.fork("adapters"));
  Tensor centres = at::zeros({sample.classes(), outputs.size(1)})
                       .index_add_(0, labels, outputs.index({training}));
  centres = centres / centres.norm(2, 1, true);
  const Slots state = adapters.slots() + Slots{{"centres", &centres, true}};
  move_to(state, device);
  const auto loss = [&](const Step& step) {
    const Tensor chosen =
        training.index({step.random.permutation(training.size(0)).slice(0, 0, step.batch)});
    const Tensor vectors =
        forward(net.adapted(adapters).network,
                tokens.index_select(0, upload(chosen, device)).to(at::kFloat), {task.engine});
    return at::cross_entropy_loss(
        (kCosineScale / Adapters::kLength) * vectors.mm((centres / centres.norm(2, 1, true)).t()),
        upload(sample.labels.index({chosen}), device));
  };
  task.train({"adapter", schedule, training.size(0), state, loss});
  return {adapters.down.detach(), adapters.up.detach()};
}

}  // namespace

void AdaptationOptions::declare(OptionTable& table) {
  table.add("adapter.steps", schedule.steps, {0, 1e6},
            "Most steps for a transformer's adapters, on the first task. 0 does not adapt.");
  table.add("adapter.seconds", seconds, {0, 1e6},
            "They get no more steps than take about this long on two cores.");
  table.add("adapter.blocks", blocks, {1, 64}, "How many of the last blocks get one.");
  table.add("adapter.rate", schedule.rate, {0, 1e30}, "Their learning rate.");
  table.add("adapter.always", always_keeps, "Keep them even if held-out images show no gain.");
}

KnownFeatures adapt(PretrainedEncoder& encoder, const Task& task,
                    const AdaptationOptions& options) {
  const Engine& engine = task.engine;
  const PublishedNetwork& published = encoder.published(engine);
  if (!published.transformer || options.schedule.steps == 0) return {};
  const VisionTransformer& net = *published.transformer;
  const int64_t blocks = std::min(options.blocks, std::ssize(net.blocks));
  Schedule schedule = options.schedule;
  schedule.steps = affordable_steps(net, blocks, engine, options);
  const std::optional<Sample> sample = sample_of(task);
  if (!sample || schedule.steps < std::min(kLeastSteps, options.schedule.steps)) return {};

  // The blocks before the adapters run once, and their tokens are kept.
  std::vector<Tensor> caught;
  const Custom catcher{[&](const Tensor& tokens) {
    caught.push_back(tokens.to(at::kBFloat16));
    return tokens.new_empty({tokens.size(0), 0});
  }};
  const Network plain_network = published.features(encoder.taps(), {blocks, sequence(catcher)});
  std::vector<Tensor> parts;
  task.data.for_each_batch("sample", sample->positions, [&](const Batch& batch) {
    parts.push_back(features_of(plain_network, batch.images, engine).cpu());
  });
  const KnownFeatures plain{sample->positions, at::cat(parts)};
  const Scores before = Scores::of(plain.features, encoder.main_size(), *sample, task);
  if (!options.always_keeps && agreed(before.accuracy() >= kAccuracyWithoutRoom, engine))
    return plain;

  const Tensor tokens = at::cat(std::exchange(caught, {}));
  const Adapters adapters =
      train_adapters(encoder.trainable(engine).transformer.value_or(net), blocks, tokens,
                     plain.features.slice(1, 0, encoder.main_size()), *sample, task, schedule);
  const Network branch = packed(net.adapted(adapters).network);
  parts.clear();
  const std::vector<Tensor> batches = tokens.split(task.data.images_per_batch());
  for (const Tensor& some : batches) {
    parts.push_back(forward(branch, some.to(at::kFloat), {engine}).cpu());
    engine.report({"judge adapter", std::ssize(parts), std::ssize(batches)});
  }
  const Scores after =
      Scores::of(at::cat({plain.features, at::cat(parts)}, 1), encoder.main_size(), *sample, task);
  engine.report({"judge adapter",
                 1,
                 1,
                 after.loss.mean().item<double>(),
                 {{"accuracy", {before.accuracy(), after.accuracy()}}}});
  if (!options.always_keeps && !agreed(after.are_better_than(before), engine)) return plain;
  encoder.adopt(adapters);
  return {};
}

}  // namespace reverie
