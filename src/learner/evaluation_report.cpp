#include "core/fail.hpp"
#include "learner/model.hpp"
#include "report/sections.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

using report::percent;

void add_mistakes(report::Page& page, const ImageList& list, const std::vector<Mistake>& mistakes) {
  constexpr int64_t kSide = 128;
  if (mistakes.empty()) return page.paragraph("No image was classified wrongly.");
  const std::vector<ImageList::Item> items = list.labelled_items();
  const bool vectors = list.native_shape().is_vectors();
  std::vector<report::Tile> tiles;
  std::vector<std::vector<std::string>> rows = {
      {"Input", "True class", "Predicted", "Confidence, %"}};
  for (const auto& [image, truth, guess] : mistakes) {
    const ImageList::Item& item = items.at(image);
    rows.push_back({list.name(item), truth, guess.label, percent(guess.confidence)});
    if (vectors) continue;
    tiles.push_back({list.read({&item, 1}, {kSide, kSide, 3}).pixels[0],
                     {"is " + truth, fmt::format("{}% {}", percent(guess.confidence), guess.label),
                      fs::path(list.name(item)).filename()}});
  }
  if (!vectors)
    page.figure("Most confident mistakes", "Look here first for wrong labels.",
                report::gallery(tiles, kSide, kSide, 8));
  page.fold("The same as a list", vectors, [&] { page.table(rows); });
}

void add_counts(report::Page& page, const std::vector<ClassScore>& scores) {
  constexpr std::size_t kMostShownAtOnce = 30;
  std::vector<std::vector<std::string>> rows = {
      {"Class", "Images", "Right", "Missed", "Others taken for it", "Recall, %", "Precision, %"}};
  for (const ClassScore& each : scores) {
    const std::optional<double> precision = each.precision();
    rows.push_back({each.name, std::to_string(each.images), std::to_string(each.correct),
                    std::to_string(each.images - each.correct),
                    std::to_string(each.predicted - each.correct), percent(each.accuracy()),
                    precision ? percent(*precision) : ""});
  }
  page.fold("Counts, recall and precision", scores.size() <= kMostShownAtOnce,
            [&] { page.table(rows); });
}

void add_confidence(report::Page& page, const Evaluation& evaluation) {
  const auto coverage = [&](const AnswerGroup& group) {
    return static_cast<double>(group.images) / static_cast<double>(evaluation.images);
  };
  report::Series measured{"Measured"};
  for (const AnswerGroup& bin : evaluation.reliability) {
    measured.x.push_back(100 * bin.confidence);
    measured.y.push_back(100 * bin.accuracy);
  }
  page.figure("Reliability", "Below the diagonal, the model is surer than it should be.",
              report::line_chart({measured, {"Calibrated", {0, 100}, {0, 100}}},
                                 {"Confidence, %", "Accuracy, %"}));
  report::Series kept{"Most confident answers"};
  for (const AnswerGroup& point : evaluation.coverage) {
    kept.x.push_back(100 * coverage(point));
    kept.y.push_back(100 * point.accuracy);
  }
  page.figure("Accuracy against coverage",
              "The accuracy that is left when the least confident answers go to a person.",
              report::line_chart({kept}, {"Answers kept, %", "Accuracy, %"}));
  if (const auto& own = evaluation.unreviewed) {
    page.paragraph(fmt::format(
        "The model marks answers under {}% for review. It keeps {}%, with an accuracy of {}%.",
        percent(own->confidence), percent(coverage(*own)), percent(own->accuracy)));
  }
}

}  // namespace

void Learner::report(const Dataset& images, const Evaluation& evaluation,
                     const fs::path& html) const {
  check_output(html, {".html", ".htm"});
  images.images().refuse_as_output(html);
  const Model& model = trained();
  report::Page page("Reverie evaluation");
  page.paragraph(fmt::format("Method {}. Classes: {}. Tasks: {}.", model.record.method,
                             model.record.classes.size(), model.record.tasks.size()));
  page.table({{"Images", "Accuracy, mean over images", "Balanced accuracy, mean over classes",
               "Calibration error"},
              {std::to_string(evaluation.images), percent(evaluation.accuracy) + "%",
               percent(evaluation.balanced_accuracy) + "%",
               fmt::format("{:.3f}", evaluation.calibration_error)}});

  page.heading("Classes");
  std::map<std::string, int64_t> training_images;
  for (const auto& [name, count] : info().classes) training_images[name] = count;
  report::add_classes(page, evaluation.per_class, training_images);
  add_counts(page, evaluation.per_class);
  report::add_confusion(page, "Confusion matrix", evaluation.cells, evaluation.labels);
  report::add_generated(page, model.record.classes, [&](int64_t per_class) {
    if (model.record.predicts_only) return Tensor();
    return model.method->dream(per_class, Random(0), Engine(runtime_));
  });

  page.heading("Confidence");
  add_confidence(page, evaluation);

  page.heading("Mistakes");
  add_mistakes(page, model.record.reading(images).images(), evaluation.mistakes);
  page.write(html, model.access);
}

}  // namespace reverie
