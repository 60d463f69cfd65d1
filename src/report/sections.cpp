#include "report/sections.hpp"

#include <algorithm>

namespace reverie::report {
namespace {

constexpr int64_t kFewClasses = 30;
constexpr int64_t kListed = 12;
constexpr int64_t kMostDrawnClasses = 60;

}  // namespace

void add_confusion(Page& page, const std::string& title, std::vector<ConfusionCell> cells,
                   const std::vector<std::string>& classes) {
  const int64_t size = std::ssize(classes);
  const bool many = size > kFewClasses;
  if (classes.size() <= Evaluation::kMostLabelsInMatrix) {
    const Tensor counts = at::zeros({size, size});
    auto count = counts.accessor<float, 2>();
    for (const auto& [truth, guess, images] : cells)
      count[truth][guess] += static_cast<float>(images);
    page.figure(title,
                many
                    ? "Shares of each true class. A pixel shows the largest share among its cells, "
                      "on a square-root scale."
                    : "Percent of each true class.",
                heat_map(counts / counts.sum(1, true), classes, classes, {"Predicted", "True"}));
  }
  if (!many) return;
  std::erase_if(cells, [](const ConfusionCell& cell) { return cell.truth == cell.predicted; });
  std::ranges::stable_sort(cells, std::greater(), &ConfusionCell::images);
  cells.resize(std::min<std::size_t>(cells.size(), kListed));
  std::vector<std::vector<std::string>> rows = {{"True class", "Most often taken for", "Images"}};
  for (const auto& [truth, guess, images] : cells)
    rows.push_back({classes[truth], classes[guess], std::to_string(images)});
  if (rows.size() > 1) page.table(rows);
}

void add_classes(Page& page, const std::vector<ClassScore>& scores,
                 const std::map<std::string, int64_t>& training_images) {
  page.figure("Class sizes and accuracy",
              "Whether small classes are learned as well as large ones.",
              class_chart(scores, training_images));
  if (std::ssize(scores) <= kFewClasses) return;
  std::vector<ClassScore> worst = scores;
  std::ranges::stable_sort(worst, std::less(), &ClassScore::accuracy);
  worst.resize(kListed);
  std::vector<std::vector<std::string>> rows = {{"Weakest classes", "Test images", "Accuracy, %"}};
  for (const ClassScore& each : worst)
    rows.push_back({each.name, std::to_string(each.images), percent(each.accuracy())});
  page.table(rows);
}

void add_generated(Page& page, const std::vector<std::string>& classes,
                   const std::function<Tensor(int64_t)>& draw) {
  const int64_t size = std::ssize(classes);
  const int64_t per_class = size > kFewClasses ? 3 : 6;
  const Tensor images = draw(per_class);
  if (!images.defined()) return;
  const int64_t shown = std::min(size, kMostDrawnClasses);
  std::vector<Tile> tiles;
  for (int64_t i = 0; i < shown; ++i) {
    const int64_t label = i * size / shown;
    tiles.push_back({images[label].cpu().transpose(0, 1).flatten(1, 2), {classes[label]}});
  }
  constexpr double kSide = 44;
  page.figure(
      "Generated images",
      fmt::format("What the generator remembers of {} of the {} classes.", shown, size),
      gallery(tiles, kSide * static_cast<double>(per_class), kSide, size > kFewClasses ? 6 : 2));
}

}  // namespace reverie::report
