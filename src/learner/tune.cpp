// Chooses an operating point on held-out images.

#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/batches.hpp"
#include "data/codecs.hpp"
#include "learner/operating_point.hpp"
#include "learner/screening.hpp"
#include "metrics/thresholds.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

struct HeldOut {
  Tensor logits;  ///< Without any operating point.
  Tensor labels;  ///< -1 for a class that the model does not know.
};

void validate(const Targets& targets, bool has_images) {
  const auto require_share = [](const std::optional<double>& share, const char* name) {
    if (share && (std::isnan(*share) || *share <= 0 || *share >= 1))
      fail<UsageError>("{} must lie between 0 and 1, as 0.05 does for 5%, not {}", name, *share);
  };
  require_share(targets.false_alarms, "the share of false alarms");
  require_share(targets.accuracy, "the accuracy");
  const int classes = (targets.normal.empty() ? 0 : 1) + (targets.alarm.empty() ? 0 : 1);
  if (classes != (targets.false_alarms ? 1 : 0))
    fail<UsageError>("a share of false alarms goes with one class: the normal one, or the alarm");
  if (targets.accuracy && targets.least_confidence)
    fail<UsageError>("give an accuracy or a least confidence, not both");
  if ((targets.false_alarms || targets.accuracy) && !has_images)
    fail<UsageError>("false alarms and accuracy are tuned on held-out images; give some");
}

/// The model is surer of images that it has learned, so they would set the thresholds too tight.
HeldOut score(const Model& model, const Dataset& images, const Engine& engine) {
  const std::vector<std::string>& classes = model.record.classes;
  Screening screening(model, /*keeps_marks=*/true);
  const Dataset unseen = screening.unseen_files(model.record.reading(images));
  if (unseen.size() == 0) fail("the model has learned all these images; tune it on others");
  if (screening.skipped() > 0)
    engine.warn(fmt::format("left out {} images that the model has learned", screening.skipped()));
  const ImageList& list = unseen.images();
  for (const std::string& note : list.label_notes) engine.warn(note);
  const std::vector<int64_t> sizes = list.class_sizes();
  std::vector<int64_t> positions;
  for (const std::string& name : list.class_names) {
    const int64_t position = std::ranges::find(classes, name) - classes.begin();
    positions.push_back(position < std::ssize(classes) ? position : -1);
    if (positions.back() < 0 && sizes[positions.size() - 1] > 0)
      engine.warn(fmt::format("the model has no class '{}'; its images count as wrong", name));
  }
  std::vector<Tensor> logits;
  std::vector<int64_t> labels;
  const auto visit = [&](Items part, const ImageBatch& batch) {
    const Tensor all = model.answer(batch.pixels.to(engine.device()), engine).logits.cpu();
    for (int64_t i = 0; i < std::ssize(part); ++i) {
      if (!batch.errors[i].empty()) {
        engine.unreadable(batch.errors[i]);
        continue;
      }
      logits.push_back(all[i]);
      labels.push_back(positions[part[i].label]);
    }
  };
  for_each_batch(list, list.items, model.record.input, "predict", engine, visit);
  if (labels.empty()) fail("none of the images can be read");
  return {at::stack(logits).to(at::kDouble), index_tensor(labels)};
}

double share_of(const Tensor& flags) {
  return flags.to(at::kDouble).mean().item<double>();
}

/// The bias of the class `label` that gives the wanted false alarms.
double alarm_bias(const HeldOut& images, int64_t label, const Targets& targets, Tuning& result) {
  const bool is_normal = !targets.normal.empty();
  const double rate = targets.false_alarms.value_or(0);
  const Tensor others =
      images.logits.index_fill(1, index_tensor({label}), -std::numeric_limits<double>::infinity());
  const Tensor lead = images.logits.select(1, label) - others.amax(1);
  const Tensor scores = is_normal ? -lead : lead;
  const Tensor harmless = is_normal ? images.labels == label : images.labels != label;
  const Tensor own = scores.index({harmless}).contiguous();
  const std::optional<double> threshold = alarm_threshold(
      {own.const_data_ptr<double>(), own.const_data_ptr<double>() + own.numel()}, rate);
  if (!threshold) {
    fail("a false-alarm rate of {} needs at least {} held-out images {} '{}', and there are {}",
         rate, images_needed_for(rate), is_normal ? "of" : "that are not of",
         targets.normal + targets.alarm, own.numel());
  }
  result.false_alarms = share_of(own > *threshold);
  if (own.numel() < scores.numel())
    result.caught = share_of(scores.index({~harmless}) > *threshold);
  return is_normal ? *threshold : -*threshold;
}

std::vector<Outcome> outcomes_of(const HeldOut& images) {
  const auto [confidences, answers] = images.logits.softmax(1).max(1);
  std::vector<Outcome> outcomes(answers.size(0));
  for (std::size_t i = 0; i < outcomes.size(); ++i) {
    outcomes[i] = {
        confidences.const_data_ptr<double>()[i],
        answers.const_data_ptr<int64_t>()[i] == images.labels.const_data_ptr<int64_t>()[i]};
  }
  return outcomes;
}

double least_confidence_for(const std::vector<Outcome>& outcomes, double accuracy) {
  if (const auto threshold = confidence_threshold(outcomes, accuracy)) return *threshold;
  fail(
      "no confidence gives an accuracy of {} on these {} images, which takes at least {} right "
      "answers for each wrong one; give more images, or ask for less",
      accuracy, outcomes.size(), images_needed_for(1 - accuracy));
}

}  // namespace

Tuning Learner::tune(const Targets& targets, const std::optional<Dataset>& held_out) {
  const Engine engine(runtime_);
  const std::vector<std::string> classes = trained().record.classes;
  validate(targets, held_out.has_value());
  OperatingPoint point{.least_confidence = targets.least_confidence.value_or(0)};
  for (const auto& [name, share] : targets.priors) point.priors[composed(name)] = share;
  const std::string watched = composed(targets.normal + targets.alarm);
  if (targets.false_alarms) point.biases[watched] = 0;
  validate(point, classes);
  if (targets.false_alarms && classes.size() < 2) fail("false alarms need two classes or more");

  Model next = copy_of(trained(), engine.device());
  Tuning result;
  if (held_out) {
    Model plain = copy_of(trained(), engine.device());
    plain.record.operating_point = {};
    const HeldOut raw = score(plain, *held_out, engine);
    const auto so_far = [&] {
      return HeldOut{raw.logits + logit_offsets(point, classes), raw.labels};
    };
    if (targets.false_alarms) {
      const int64_t label = std::ranges::find(classes, watched) - classes.begin();
      point.biases[watched] = alarm_bias(so_far(), label, targets, result);
    }
    std::vector<Outcome> outcomes = outcomes_of(so_far());
    if (targets.accuracy)
      point.least_confidence = least_confidence_for(outcomes, *targets.accuracy);
    result.images = std::ssize(outcomes);
    std::erase_if(outcomes,
                  [&](const Outcome& each) { return each.confidence < point.least_confidence; });
    const auto kept = static_cast<double>(outcomes.size());
    result.coverage = kept / static_cast<double>(result.images);
    if (kept > 0)
      result.accuracy =
          static_cast<double>(std::ranges::count_if(outcomes, &Outcome::is_right)) / kept;
    if (next.method->abilities().epsilon > 0 && (targets.false_alarms || targets.accuracy))
      engine.warn("epsilon does not cover the held-out images: a threshold is one of their scores");
  }
  next.record.operating_point = point;
  model_ = std::make_shared<Model>(std::move(next));
  return result;
}

}  // namespace reverie
