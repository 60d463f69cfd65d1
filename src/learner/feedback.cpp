#include "learner/feedback.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "core/fail.hpp"
#include "learner/lookalikes.hpp"
#include "learner/operating_point.hpp"

namespace reverie {
namespace {

// The share of a new class's held-out images that old classes must take to collide with it.
constexpr double kCollisionShare = 0.25;
// A new class whose images were all familiar is still a class of its own if it does this well.
constexpr double kClearAccuracy = 0.7;
constexpr double kPoorAccuracy = 0.4;
constexpr int64_t kLeastImagesToContradict = 3;
constexpr int kMostNamedFiles = 5;

int64_t total_of(const Tally& tally) {
  int64_t total = 0;
  for (const auto& [answer, count] : tally) total += count;
  return total;
}

/// The answers that name one of the `old` classes other than `label`.
Tally taken_by_others(Tally tally, int64_t label, int64_t old) {
  std::erase_if(tally, [&](const auto& each) { return each.first == label || each.first >= old; });
  return tally;
}

/// The commonest first.
std::vector<std::pair<int64_t, int64_t>> ranked(const Tally& tally) {
  std::vector<std::pair<int64_t, int64_t>> answers(tally.begin(), tally.end());
  std::ranges::stable_sort(answers, std::greater(), &std::pair<int64_t, int64_t>::second);
  return answers;
}

/// Those of the two commonest answers. Mistakes that are spread thinly only show a hard class.
int64_t top_two(const Tally& tally) {
  const auto answers = ranked(tally);
  return answers.empty() || answers[0].second < 2
             ? 0
             : answers[0].second + (answers.size() > 1 ? answers[1].second : 0);
}

/// "'coat' (22), 'shirt' (18)"
std::string listed(const Tally& tally, const std::vector<std::string>& names) {
  std::vector<std::string> parts;
  for (const auto& [answer, count] : ranked(tally)) {
    if (parts.size() < 3) parts.push_back(fmt::format("'{}' ({})", names[answer], count));
  }
  return fmt::format("{}{}", fmt::join(parts, ", "), tally.size() > parts.size() ? ", ..." : "");
}

/// One class of a task, with all that is known of it.
struct Outcome {
  int64_t label;
  bool is_new;
  const LearnedClass& learned;
  const ClassFindings& found;
  Tally taken_before;  ///< Its images that the earlier model gave to other classes.

  double accuracy_or(double unknown) const {
    return learned.estimate ? learned.estimate->accuracy : unknown;
  }

  bool repeats_old_classes() const {
    return is_new && learned.images >= kLeastImagesToContradict &&
           2 * found.familiar >= learned.images &&
           3 * top_two(taken_before) >= 2 * learned.images && accuracy_or(0) < kClearAccuracy;
  }

  /// Far more of a known class's images were taken for others than its estimate explains.
  bool contradicts() const {
    const auto images = static_cast<double>(learned.images);
    const double usual = 1 - accuracy_or(1);
    return !is_new && learned.images >= kLeastImagesToContradict &&
           static_cast<double>(total_of(taken_before)) >= images * std::max(0.5, (1 + usual) / 2);
  }
};

}  // namespace

std::string images_text(int64_t count) {
  return fmt::format("{} image{}", count, count == 1 ? "" : "s");
}

void warn_of_labels(const ModelRecord& record, const TaskData& data, int64_t old_classes,
                    bool of_images, const Engine& engine) {
  const std::vector<std::string>& names = record.classes;
  Warnings alike(engine);
  for (const auto& [first, second] : lookalikes(names, old_classes))
    alike.add("'{}' and '{}' are learned as two classes", first, second);
  alike.finish();

  if (!of_images) return;
  Warnings shared(engine);
  for (auto& [pair, files] : data.shared_images()) {
    std::ranges::sort(files);
    std::vector<std::string> named;
    for (const auto& [first, second] : files | std::views::take(kMostNamedFiles))
      named.push_back(first == second ? fmt::format("'{}'", first)
                                      : fmt::format("'{}' is '{}'", first, second));
    shared.add("'{}' and '{}' have {} in common: {}{}", names[pair.first], names[pair.second],
               images_text(std::ssize(files)), fmt::join(named, ", "),
               named.size() < files.size() ? ", ..." : "");
  }
  shared.finish();
}

TaskInfo record_of(const Task& task, const std::vector<std::string>& names) {
  TaskInfo info;
  for (const int64_t label : task.classes.present) {
    const ClassFindings& found = task.findings[label];
    if (found.released_count > 0) {
      // A hash of the images would tell whether one was among them.
      info.classes.push_back({.name = names[label],
                              .images = found.released_count,
                              .fingerprint = fmt::format(
                                  "{:016x}", static_cast<std::uint64_t>(Secret::random().number())),
                              .distinct_images = found.released_count});
      continue;
    }
    const auto images = task.data.class_counts()[label].item<int64_t>();
    LearnedClass learned{.name = names[label],
                         .images = images,
                         .fingerprint = task.data.fingerprint(label),
                         .held_out = total_of(found.held_out),
                         .correct = found.held_out.contains(label) ? found.held_out.at(label) : 0,
                         .distinct_images = found.scenes > 0 ? found.scenes : images};
    if (learned.held_out > 0 && found.expected >= 0)
      learned.expected_per_mille = std::lround(1000 * found.expected);
    const Tally taken = taken_by_others(found.held_out, label, task.classes.old);
    if (static_cast<double>(top_two(taken)) >=
        std::max(2.0, kCollisionShare * static_cast<double>(learned.held_out))) {
      learned.collides_with = names[ranked(taken)[0].first];
    }
    info.classes.push_back(learned);
    info.corrected += found.corrected;
    info.still_wrong += found.still_wrong;
  }
  return info;
}

void warn_of_outcome(const Task& task, const TaskInfo& learned,
                     const std::vector<std::string>& names) {
  std::vector<Outcome> outcomes;
  for (const int64_t label : task.classes.present) {
    const ClassFindings& found = task.findings[label];
    outcomes.push_back({label, label >= task.classes.old, learned.classes[outcomes.size()], found,
                        taken_by_others(found.answers_before, label, task.classes.old)});
  }
  const auto for_each = [&](const std::function<void(const Outcome&, Warnings&)>& judge) {
    Warnings warnings(task.engine);
    for (const Outcome& outcome : outcomes) judge(outcome, warnings);
    warnings.finish();
  };

  for_each([](const Outcome& each, Warnings& warnings) {
    const LearnedClass& own = each.learned;
    if (own.images >= kLeastImagesToContradict && 3 * own.distinct_images <= own.images) {
      warnings.add(
          "the {} images of '{}' are near-duplicates of only {}, so they say little of others",
          own.images, own.name, own.distinct_images);
    }
  });
  for_each([&](const Outcome& each, Warnings& warnings) {
    const LearnedClass& own = each.learned;
    if (!own.collides_with.empty()) {
      warnings.add(
          "the new class '{}' collides with '{}': of its {} held-out images, old classes took {}",
          own.name, own.collides_with, own.held_out,
          listed(taken_by_others(each.found.held_out, each.label, task.classes.old), names));
    } else if (each.repeats_old_classes()) {
      warnings.add(
          "the images of the new class '{}' look like those of classes that the model has: {}",
          own.name, listed(each.taken_before, names));
    } else if (each.contradicts()) {
      warnings.add("{} of the {} images given as '{}' contradict the model, which took them for {}",
                   total_of(each.taken_before), own.images, own.name,
                   listed(each.taken_before, names));
    } else if (each.is_new && each.accuracy_or(1) < kPoorAccuracy) {
      warnings.add("the new class '{}' is seldom recognised (about {:.0f}%); give it more images",
                   own.name, 100 * each.accuracy_or(1));
    }
  });
  for_each([&](const Outcome& each, Warnings& warnings) {
    if (!each.found.rebuildable) return;
    warnings.add(
        "'{}' has too few images{} to hide them: until there are three, the model holds their "
        "features, from which a likeness may be rebuilt",
        each.learned.name, learned.tag.empty() ? "" : " under this tag");
  });
  Warnings losses(task.engine);
  for (const auto& [name, before, after, rival] : learned.losses) {
    losses.add("the estimate for '{}' fell from {:.0f}% to {:.0f}%{}", name, 100 * before,
               100 * after,
               rival.empty() ? "" : fmt::format("; it is now most often taken for '{}'", rival));
  }
  losses.finish();
  warn_of_corrections(task, names);
}

void warn_of_corrections(const Task& task, const std::vector<std::string>& names) {
  Warnings warnings(task.engine);
  for (const auto& [label, found] : task.findings) {
    const auto images = task.data.class_counts()[label].item<int64_t>();
    // A new class of several images is bound to have an odd one.
    const bool matters = label < task.classes.old || 2 * found.still_wrong >= images;
    if (found.still_wrong == 0 || !matters) continue;
    warnings.add(
        "the model still answers wrongly for {} of the {} given as '{}'; more images like "
        "those would help",
        found.still_wrong, images_text(images), names[label]);
  }
  warnings.finish();
}

void warn_of_thresholds(const ModelRecord& record, const Engine& engine) {
  if (has_thresholds(record.operating_point))
    engine.warn("the thresholds are kept, but were tuned before this change; tune them again");
}

}  // namespace reverie
