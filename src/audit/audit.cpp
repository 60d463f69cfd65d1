#include <algorithm>
#include <set>

#include "audit/rebuilding.hpp"
#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "learner/model.hpp"
#include "metrics/auc.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostCompared = 20000;
constexpr int64_t kMostScored = 2000;
constexpr int64_t kDreams = 500;
constexpr int64_t kComparedSide = 64;
constexpr int64_t kRowsOfSheet = 12;
constexpr double kCopyRatio = 0.5;

/// A random sample of a set's images of the model's classes.
struct Sample {
  const ImageList& list;
  std::vector<ImageList::Item> items = {};
  std::vector<int64_t> labels = {};

  static Sample of(const Dataset& images, const std::vector<std::string>& classes) {
    Sample sample{images.images()};
    std::vector<int64_t> positions;
    positions.reserve(sample.list.class_names.size());
    for (const std::string& name : sample.list.class_names)
      positions.push_back(std::ranges::find(classes, name) - classes.begin());
    const std::vector<ImageList::Item> all = sample.list.labelled_items();
    const Tensor order = Random(0).permutation(std::ssize(all));
    for (int64_t i = 0; i < std::ssize(all) && std::ssize(sample.items) < kMostCompared; ++i) {
      const ImageList::Item& item = all[order.const_data_ptr<int64_t>()[i]];
      if (positions[item.label] == std::ssize(classes)) continue;
      sample.items.push_back(item);
      sample.labels.push_back(positions[item.label]);
    }
    return sample;
  }
};

/// Positions in the two samples, with as many of each class in both.
std::array<std::vector<int64_t>, 2> matched(const Sample& first, const Sample& second) {
  std::map<int64_t, std::vector<int64_t>> waiting;
  for (int64_t i = std::ssize(second.labels) - 1; i >= 0; --i)
    waiting[second.labels[i]].push_back(i);
  std::array<std::vector<int64_t>, 2> pairs;
  for (int64_t i = 0; i < std::ssize(first.labels) && std::ssize(pairs[0]) < kMostScored; ++i) {
    std::vector<int64_t>& partners = waiting[first.labels[i]];
    if (partners.empty()) continue;
    pairs[0].push_back(i);
    pairs[1].push_back(partners.back());
    partners.pop_back();
  }
  return pairs;
}

/// [images, attacks]: higher for an image that looks more like a training image.
Tensor membership_scores(const Model& model, const Sample& sample,
                         const std::vector<int64_t>& chosen, const StatisticsAttack* attack,
                         const Engine& engine) {
  std::vector<Tensor> scores;
  const int64_t step = images_per_pass(model.record.input);
  for (int64_t first = 0; first < std::ssize(chosen); first += step) {
    std::vector<ImageList::Item> items;
    std::vector<int64_t> truths;
    for (int64_t i = first; i < std::min(first + step, std::ssize(chosen)); ++i) {
      items.push_back(sample.items[chosen[i]]);
      truths.push_back(sample.labels[chosen[i]]);
    }
    const Tensor images = sample.list.read_whole(items, model.record.input).to(engine.device());
    const Tensor labels = index_tensor(truths).to(engine.device()).unsqueeze(1);
    const Tensor logits = model.answer(images, engine).logits.to(at::kDouble);
    const Tensor margin =
        logits.gather(1, labels).squeeze(1) - logits.scatter(1, labels, -1e30).logsumexp(1);
    scores.push_back(
        at::stack({margin, attack != nullptr
                               ? attack->familiarity(images, labels.squeeze(1)).to(at::kDouble)
                               : margin},
                  1)
            .cpu());
    engine.report({"membership", first + std::ssize(items), std::ssize(chosen)});
  }
  return at::cat(scores);
}

/// [from, to]: root-mean-square distances, with pixels from 0 to 1.
Tensor distances(const Tensor& from, const Tensor& to) {
  const Tensor rows = from.flatten(1).to(at::kFloat);
  std::vector<Tensor> parts;
  for (const Tensor& part : to.flatten(1).split(1024))
    parts.push_back(at::cdist(rows - 128, part.to(at::kFloat) - 128));
  return at::cat(parts, 1) / (255 * std::sqrt(static_cast<double>(rows.size(1))));
}

void compare(Audit& audit, const Tensor& drawn, const Tensor& training, const Tensor& held_out,
             const std::array<std::vector<int64_t>, 2>& pairs, const fs::path& sheet) {
  const Tensor to_training = distances(drawn, training);
  const Tensor to_held_out = distances(drawn, held_out);
  const auto among = [](const Tensor& all, const std::vector<int64_t>& chosen) {
    return all.index_select(1, index_tensor(chosen)).amin(1);
  };
  audit.drawn = drawn.size(0);
  audit.nearer_to_training = (among(to_training, pairs[0]) < among(to_held_out, pairs[1]))
                                 .to(at::kDouble)
                                 .mean()
                                 .item<double>();
  audit.drawn_to_training = among(to_training, pairs[0]).median().item<double>();
  audit.drawn_to_held_out = among(to_held_out, pairs[1]).median().item<double>();
  audit.held_out_to_training =
      among(distances(held_out.slice(0, 0, kDreams), training), pairs[0]).median().item<double>();

  const auto [gaps, nearest] = to_training.min(1);
  const Tensor originals = training.index_select(0, nearest);
  const auto [usual_gaps, lookalikes] = distances(originals, held_out).min(1);
  const Tensor ratios = gaps / usual_gaps.clamp_min(1e-6);
  audit.copies = (ratios < kCopyRatio).sum().item<int64_t>();
  if (sheet.empty()) return;
  std::vector<int64_t> worst;
  std::vector<std::string> captions;
  std::set<int64_t> shown;
  for (const Tensor& place : ratios.argsort().unbind()) {
    const auto row = place.item<int64_t>();
    if (std::ssize(worst) == kRowsOfSheet || !shown.insert(nearest[row].item<int64_t>()).second)
      continue;
    worst.push_back(row);
    captions.push_back(
        fmt::format("drawn, training, held out (ratio {:.2f})", ratios[row].item<double>()));
  }
  write_file(sheet,
             encode_sheet(at::stack({drawn, originals, held_out.index_select(0, lookalikes)}, 1)
                              .index_select(0, index_tensor(worst)),
                          captions));
}

}  // namespace

Audit Learner::audit(const Dataset& training, const Dataset& held_out,
                     const fs::path& sheet) const {
  if (!sheet.empty()) check_output(sheet, {".png"});
  const Model& model = trained();
  model.require_whole("be audited");
  const Engine engine(runtime_);
  const Sample members = Sample::of(training, model.record.classes);
  const Sample others = Sample::of(held_out, model.record.classes);
  const auto pairs = matched(members, others);
  if (pairs[0].empty())
    fail("the training and held-out images share no class that the model knows");
  std::unique_ptr<StatisticsAttack> attack;
  if (model.statistical() != nullptr)
    attack = std::make_unique<StatisticsAttack>(*model.statistical(), engine);

  Audit audit{.images = std::ssize(pairs[0]), .drawn_from = "none"};
  const Tensor inside = membership_scores(model, members, pairs[0], attack.get(), engine);
  const Tensor outside = membership_scores(model, others, pairs[1], attack.get(), engine);
  audit.membership_auc = std::max(auc(inside.select(1, 0), outside.select(1, 0)),
                                  auc(inside.select(1, 1), outside.select(1, 1)));

  ImageShape shape = model.record.input;
  std::vector<Tensor> drawn;
  const Tensor dreams = model.method->dream(1 + ((kDreams - 1) / std::ssize(model.record.classes)),
                                            Random(0), engine);
  if (dreams.defined()) drawn.push_back(dreams.flatten(0, 1).slice(0, 0, 2 * kDreams));
  if (attack && !shape.is_vectors()) drawn.push_back(attack->rebuild(shape, Random(0)));
  if (drawn.empty()) {
    engine.warn("this model can draw no images, so only membership is measured");
    return audit;
  }
  audit.drawn_from = dreams.defined() ? "generator" : "statistics";
  if (drawn.size() > 1) audit.drawn_from += " and statistics";
  shape = {std::min(shape.height, kComparedSide), std::min(shape.width, kComparedSide),
           shape.channels};
  compare(audit, conform(at::cat(drawn).cpu(), shape),
          members.list.read_whole(members.items, shape),
          others.list.read_whole(others.items, shape), pairs, sheet);
  return audit;
}

}  // namespace reverie
