#include "methods/lesson.hpp"

#include <algorithm>

#include "data/augment.hpp"
#include "stats/scenes.hpp"
#include "store/checkpoint.hpp"

namespace reverie {
namespace {

// A checkpoint holds no image's features, so it can only be written between chunks.
constexpr int64_t kMostSmallImagesAtOnce = 4096;
constexpr int64_t kMostPhotosAtOnce = 1024;
constexpr int64_t kMostSmallPixels = int64_t{128} * 128;
// Each chunk copies the statistics, so small classes share chunks.
constexpr int64_t kLeastChunk = 256;
constexpr int64_t kUsualChunks = 32;
// A class is taken for frames of a few scenes if they average this many images.
constexpr int64_t kLeastFramesOfAScene = 4;
// An image is familiar up to this multiple of a known image's usual novelty.
constexpr double kFamiliarNovelty = 1.25;
constexpr int64_t kMostChecked = 256;
constexpr int64_t kScoredAtOnce = 256;

/// Images of one class that are added together.
struct Piece {
  int64_t label = 0;
  Tensor positions;
  int64_t held_out = 0;  ///< The most of them, at the end, to score before they are learned.
};

using Chunk = std::vector<Piece>;

std::vector<Chunk> chunks_of(const Task& task, double held_out) {
  const ImageShape shape = task.data.shape();
  const int64_t most =
      shape.height * shape.width > kMostSmallPixels ? kMostPhotosAtOnce : kMostSmallImagesAtOnce;
  const int64_t shared = std::clamp(task.data.size() / kUsualChunks, kLeastChunk, most);
  const std::vector<Tensor> members = task.data.members_in_secret_order();
  std::vector<Chunk> chunks;
  int64_t filled = shared;
  for (const int64_t label : task.classes.present) {
    const int64_t size = members[label].size(0);
    for (const Tensor& positions : members[label].tensor_split(1 + ((size - 1) / most))) {
      filled += positions.size(0);
      if (filled > shared) {
        chunks.emplace_back();
        filled = positions.size(0);
      }
      chunks.back().push_back({label, positions});
    }
    chunks.back().back().held_out = task.held_out(label, size, held_out);
  }
  return chunks;
}

/// All that changes during the pass.
struct State {
  Statistics all;
  Statistics plain;
  Statistics trial;  ///< Without the held-out images.
  Tensor scenes;     ///< By class.
  Tensor is_held;    ///< By image, as the next two are.
  Tensor answers;    ///< The earlier head's, or -1 for unknown.
  Tensor is_familiar;

  Slots slots() {
    return all.slots("all") + plain.slots("plain") + trial.slots("trial") +
           Slots{{"scenes", &scenes},
                 {"is_held", &is_held},
                 {"answers", &answers},
                 {"is_familiar", &is_familiar}};
  }
};

/// [images, warps, features]
Tensor warped_features(const Lesson& lesson, const Tensor& positions, const Secret& secret) {
  const Tensor images =
      lesson.task.data.batch(positions).images.repeat_interleave(fitted::kWarpsPerImage, 0);
  return lesson.reader.encode(warp_randomly(images, fitted::kWarpStrength, secret.fork("warps")))
      .unflatten(0, {positions.size(0), -1});
}

/// Shows a small class's first images to the encoder under random warps. How those move the
/// features stands in for the spread that the class cannot show yet, and their mean is a blurred
/// image's features. `samples` are the features of the images at `positions`.
void add_warps(const Lesson& lesson, ClassPart& part, Tensor& samples, const Tensor& positions,
               const Secret& secret) {
  const int64_t count = std::min(samples.size(0), fitted::kJitteredImages - part.count);
  if (count <= 0 || part.count + samples.size(0) >= fitted::kJitteredClass) return;
  const Tensor warped = warped_features(lesson, positions.slice(0, 0, count), secret);
  const Tensor blurred = warped.mean(1, true);
  const Tensor changes = (warped - blurred).flatten(0, 1);
  const Tensor mixtures = secret.fork("jitter").normal({fitted::kJitterRows, changes.size(0)});
  const int64_t hidden = std::clamp<int64_t>(fitted::kBlurredImages - part.count, 0, count);
  part = with_jitter(part, mixtures.mm(changes) / std::sqrt(changes.size(0)), count);
  if (lesson.blurs)
    samples = at::cat({blurred.squeeze(1).slice(0, 0, hidden), samples.slice(0, hidden)});
}

/// A class's part with a piece, as State has it.
struct Added {
  ClassPart all;
  ClassPart plain;
  ClassPart trial;
};

Added add_piece(const Lesson& lesson, State& state, const Piece& piece, const Tensor& features) {
  const Scenes scenes =
      Scenes::of(features.slice(1, 0, lesson.encoder.main_size()), lesson.encoder.twin_distance());
  state.scenes[piece.label] += scenes.all_alike ? 1 : scenes.count();
  const bool are_frames = kLeastFramesOfAScene * scenes.count() <= features.size(0);
  Tensor samples = are_frames ? scenes.means(features) : features;
  const Secret secret = lesson.task.data.secret(piece.positions);
  ClassPart part = state.all.part(piece.label);
  const Tensor sources = are_frames ? piece.positions.index({scenes.firsts}) : piece.positions;
  if (lesson.encoder.is_from_scratch()) add_warps(lesson, part, samples, sources, secret);
  ClassPart whole = with_images(part, samples, lesson.limits, secret);
  if (lesson.encoder.is_from_scratch() && lesson.blurs && part.count > 0 &&
      samples.size(0) < fitted::kLeastImagesToMix) {
    const ClassPart blurred =
        with_images(part, warped_features(lesson, sources, secret).mean(1), lesson.limits, secret);
    whole.directions = blurred.directions;
    whole.probes = blurred.probes;
  }

  ClassPart plain;
  if (lesson.encoder.is_adapted()) {
    plain = with_images(state.plain.part(piece.label),
                        lesson.encoder.plain(samples, lesson.task.engine), lesson.limits, secret);
  }

  // Whole scenes are held out, so that no held-out image has a twin among the rest.
  const int64_t held = piece.held_out * scenes.count() / features.size(0);
  if (held == 0) return {whole, plain, whole};
  const int64_t kept = scenes.count() - held;
  const Tensor firsts = scenes.firsts.slice(0, kept);
  state.is_held.index_fill_(0, piece.positions.index({firsts}), 1);
  lesson.reader.keep(piece.positions.index({firsts}), features.index({firsts}));
  const Tensor rest =
      are_frames ? samples.slice(0, 0, kept) : samples.index({scenes.of_image < kept});
  return {whole, plain, with_images(part, rest, lesson.limits, secret)};
}

/// Gives one number for each of [images, features].
using Judge = std::function<Tensor(const Tensor&)>;

Tensor in_batches(const Judge& judge, const Tensor& features) {
  std::vector<Tensor> parts;
  for (const Tensor& some : features.split(kScoredAtOnce)) parts.push_back(judge(some));
  return at::cat(parts);
}

Judge best_class(Head head, const Engine& engine) {
  move_to(head.slots(""), at::kCPU);
  return [layer = packed(sequence(head.layer())), &engine](const Tensor& features) {
    return forward(layer, features, {engine}).argmax(1);
  };
}

/// Counts each image's answer, if it has one, in the tally of its class.
void count_answers(const Task& task, const Tensor& labels, const Tensor& answers,
                   Tally ClassFindings::* tally) {
  const auto label = labels.accessor<int64_t, 1>();
  const auto answer = answers.accessor<int64_t, 1>();
  for (int64_t i = 0; i < labels.size(0); ++i) {
    if (answer[i] >= 0) ++(task.findings[label[i]].*tally)[answer[i]];
  }
}

void report_findings(const Lesson& lesson, const State& state) {
  const Task& task = lesson.task;
  const Tensor& labels = task.data.labels();
  count_answers(task, labels, state.answers, &ClassFindings::answers_before);
  const Tensor familiar = at::zeros_like(state.scenes).index_add_(0, labels, state.is_familiar);
  Tensor expected = at::full({task.classes.total}, -1.0);
  if (const Tensor held = state.is_held.nonzero().flatten(); held.numel() > 0) {
    const Head trial = lesson.solve(state.trial);
    expected = trial.recalls;
    count_answers(task, labels.index({held}),
                  in_batches(best_class(trial, task.engine), lesson.reader.read(held)),
                  &ClassFindings::held_out);
  }
  for (const int64_t label : task.classes.present) {
    ClassFindings& found = task.findings[label];
    found.scenes = state.scenes[label].item<int64_t>();
    found.familiar = familiar[label].item<int64_t>();
    found.expected = expected[label].item<double>();
    found.rebuildable = state.all.counts[label].item<int64_t>() <= 2;
  }
}

}  // namespace

Tensor images_to_check(const Task& task) {
  const Tensor sizes = task.data.class_counts().index({task.data.labels()});
  const Tensor few = (sizes <= kMostCheckedImages).nonzero().flatten();
  return few.numel() <= kMostChecked ? few : few.slice(0, 0, 0);
}

Lesson::Parts Lesson::add_to(const Parts& before, const Head& head) const {
  const int64_t images = task.data.size();
  const auto zeros = [](int64_t size) { return at::zeros({size}, at::kLong); };
  State state{before.all,    before.plain,      before.all,   zeros(before.all.size()),
              zeros(images), zeros(images) - 1, zeros(images)};
  const bool judges = head.classes() > 0;
  const Judge answer = judges ? best_class(head, task.engine) : nullptr;
  const Judge novelty = judges ? head.novelty.scorer(at::kCPU) : nullptr;
  const Tensor is_checked = zeros(images).index_fill_(0, images_to_check(task), 1);

  const std::vector<Chunk> chunks = chunks_of(task, held_out);
  const auto holds_out = [](const Chunk& chunk) {
    return std::ranges::any_of(chunk, [](const Piece& piece) { return piece.held_out > 0; });
  };
  const bool has_trial = std::ranges::any_of(chunks, holds_out);
  Stretch stretch(task.engine, state.slots());
  for (int64_t done = 0; const Chunk& chunk : chunks) {
    std::vector<Tensor> lists;
    for (const Piece& piece : chunk) lists.push_back(piece.positions);
    const Tensor positions = at::cat(lists);
    const int64_t start = std::exchange(done, done + positions.size(0));
    if (done <= stretch.done()) continue;
    const Tensor features = reader.read(positions, [&](int64_t read) {
      if (start + read < done) stretch.report_within({"features", start + read, images});
    });
    if (judges) {
      const Tensor scores = in_batches(novelty, features);
      state.answers.index_copy_(0, positions,
                                in_batches(answer, features).masked_fill(scores > 1, -1));
      state.is_familiar.index_copy_(
          0, positions, (scores <= kFamiliarNovelty * head.novelty.usual).to(at::kLong));
    }
    const Tensor checked = is_checked.index({positions}) > 0;
    reader.keep(positions.index({checked}), features.index({checked}));

    std::map<int64_t, ClassPart> whole;
    std::map<int64_t, ClassPart> plain;
    std::map<int64_t, ClassPart> trial;
    for (int64_t first = 0; const Piece& piece : chunk) {
      const Tensor own = features.narrow(0, first, piece.positions.size(0));
      const Added added = add_piece(*this, state, piece, own);
      whole[piece.label] = added.all;
      plain[piece.label] = added.plain;
      trial[piece.label] = added.trial;
      first += own.size(0);
    }
    state.all = state.all.with(whole);
    if (encoder.is_adapted()) state.plain = state.plain.with(plain);
    if (has_trial) state.trial = state.trial.with(trial);
    stretch.report({"features", done, images});
  }
  report_findings(*this, state);
  return {state.all, state.plain};
}

}  // namespace reverie
