#include <algorithm>
#include <set>

#include "audit/membership.hpp"
#include "audit/rebuilding.hpp"
#include "audit/verdict.hpp"
#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "learner/model.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostCompared = 20000;
constexpr int64_t kMostScored = 2000;
constexpr int64_t kDreams = 500;
constexpr int64_t kComparedSide = 64;
constexpr int64_t kRowsOfSheet = 12;
constexpr double kCopyRatio = 0.5;

/// A random sample of a set's images of some classes.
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

/// Those of the model's classes that both sets have. If there is none, all that both have, so that
/// a class can be audited after it has been erased.
std::vector<std::string> audited_classes(const Model& model, const Dataset& training,
                                         const Dataset& held_out) {
  std::vector<std::string> shared;
  const std::vector<ClassCount> others = held_out.classes();
  for (const ClassCount& each : training.classes()) {
    if (std::ranges::contains(others, each.name, &ClassCount::name)) shared.push_back(each.name);
  }
  const std::vector<std::string>& known = model.record.classes;
  return std::ranges::find_first_of(shared, known) != shared.end() ? known : shared;
}

Observed observe(const Model& model, const Sample& sample, const std::vector<int64_t>& chosen,
                 bool known, const Engine& engine) {
  std::vector<Observed> parts;
  const int64_t step = images_per_pass(model.record.input);
  for (int64_t first = 0; first < std::ssize(chosen); first += step) {
    std::vector<ImageList::Item> items;
    std::vector<int64_t> truths;
    for (int64_t i = first; i < std::min(first + step, std::ssize(chosen)); ++i) {
      items.push_back(sample.items[chosen[i]]);
      truths.push_back(known ? sample.labels[chosen[i]] : -1);
    }
    parts.push_back(Observed::of(model, sample.list.read_whole(items, model.record.input),
                                 index_tensor(truths), engine));
    engine.report({"membership", first + std::ssize(items), std::ssize(chosen)});
  }
  return Observed::joined(parts);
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
             const std::array<std::vector<int64_t>, 2>& pairs, const fs::path& sheet,
             const Access& access) {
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
                          captions),
             access);
}

}  // namespace

Audit Learner::audit(const Dataset& training, const Dataset& held_out,
                     const fs::path& sheet) const {
  if (!sheet.empty()) {
    check_output(sheet, {".png"});
    for (const Dataset* each : {&training, &held_out}) each->images().refuse_as_output(sheet);
  }
  const Model& model = trained();
  model.require_whole("be audited");
  const Engine engine(runtime_);
  const Dataset seen = model.record.reading(training);
  const Dataset unseen = model.record.reading(held_out);
  const std::vector<std::string> classes = audited_classes(model, seen, unseen);
  const bool known = classes == model.record.classes;
  const Sample members = Sample::of(seen, classes);
  const Sample others = Sample::of(unseen, classes);
  const auto pairs = matched(members, others);
  if (pairs[0].empty()) fail("the training and held-out images share no class");
  if (!known)
    engine.warn("the model has none of these classes, so the audit looks for what is left of them");

  Audit audit{.images = std::ssize(pairs[0]), .drawn_from = "none"};
  attack_membership(audit, model, observe(model, members, pairs[0], known, engine),
                    observe(model, others, pairs[1], known, engine));

  ImageShape shape = model.record.input;
  std::vector<Tensor> drawn;
  const Tensor dreams = model.method->dream(1 + ((kDreams - 1) / std::ssize(model.record.classes)),
                                            Random(0), engine);
  if (dreams.defined()) drawn.push_back(dreams.flatten(0, 1).slice(0, 0, 2 * kDreams));
  if (model.statistical() != nullptr && !shape.is_vectors())
    drawn.push_back(rebuild_images(*model.statistical(), shape, Random(0), engine));
  if (drawn.empty()) {
    engine.warn("this model can draw no images, so only membership is measured");
    audit.verdict = verdict_on(audit, info().privacy);
    return audit;
  }
  audit.drawn_from = dreams.defined() ? "generator" : "statistics";
  if (drawn.size() > 1) audit.drawn_from += " and statistics";
  shape = {std::min(shape.height, kComparedSide), std::min(shape.width, kComparedSide),
           shape.channels};
  compare(audit, conform(at::cat(drawn).cpu(), shape),
          members.list.read_whole(members.items, shape),
          others.list.read_whole(others.items, shape), pairs, sheet, model.access);
  audit.verdict = verdict_on(audit, info().privacy);
  return audit;
}

}  // namespace reverie
