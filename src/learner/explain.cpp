// Explanations, and the pictures that show them.

#include <algorithm>
#include <set>

#include "core/fail.hpp"
#include "data/codecs.hpp"
#include "learner/attribution.hpp"
#include "learner/prediction.hpp"
#include "reverie/learner.hpp"

namespace reverie {
namespace {

constexpr double kLongerSide = 384;
constexpr int64_t kLeastSide = 96;
constexpr std::size_t kMostBytesOfStem = 200;

/// `image` in grey, and in `colour` where the map is high. At its peak that has this `strength`.
Tensor overlay(const Tensor& image, const std::vector<float>& values, int64_t rows,
               at::ArrayRef<float> colour, double strength) {
  const Tensor map = at::tensor(values).view({1, 1, rows, -1}).clamp_min(0);
  const Tensor heat = at::upsample_bilinear2d(
      map / map.max().clamp_min(1e-12), {image.size(0), image.size(1)}, /*align_corners=*/false);
  const Tensor grey = (0.75 * image.to(at::kFloat).matmul(luma())).expand_as(image);
  return at::lerp(grey, at::tensor(colour).expand_as(image), strength * heat[0][0].unsqueeze(2))
      .to(at::kByte);
}

std::string picture_of(const ImageList& list, const ImageList::Item& item,
                       const Prediction& prediction, const Explanation& maps) {
  ImageList alone{
      .sources = {list.sources[item.source]}, .class_names = {""}, .items = {}, .rule = list.rule};
  alone.items = {{.label = 0, .index = item.index}};
  const ImageShape own = alone.native_shape();
  const auto scaled = [&](int64_t side) {
    return std::max(
        kLeastSide,
        static_cast<int64_t>(kLongerSide * static_cast<double>(side) /
                             static_cast<double>(std::max<int64_t>({own.height, own.width, 1}))));
  };
  const Tensor image = list.read_whole({&item, 1}, {scaled(own.height), scaled(own.width), 3})[0];
  const Guess& guess = prediction.top[0];
  std::vector<Tensor> rows = {
      at::stack({image, overlay(image, maps.evidence, maps.rows, {255, 110, 0}, 0.85)})};
  std::vector<std::string> captions = {
      fmt::format("Why {} ({:.0f}%)", guess.label, 100 * guess.confidence)};
  if (prediction.novelty) {
    // A familiar image too has a least familiar patch, which should not look alarming.
    const double strength = 0.85 * std::pow(std::min(*prediction.novelty, 1.0), 2);
    rows.push_back(
        at::stack({image, overlay(image, maps.novelty, maps.rows, {0, 190, 255}, strength)}));
    captions.push_back(fmt::format("Unfamiliar (novelty {:.2f})", *prediction.novelty));
  }
  return encode_sheet(at::stack(rows), captions);
}

/// Named after the input, and unlike every name that is `taken`.
std::string picture_name(const std::string& input, std::set<std::string>& taken) {
  std::string stem = fs::path(input).filename();
  stem = stem.contains('#') ? stem : fs::path(stem).stem().string();
  std::ranges::replace(stem, '#', '-');
  stem.resize(std::min(stem.size(), kMostBytesOfStem));
  if (!taken.insert(stem).second) {
    stem += fmt::format("-{}", taken.size() + 1);
    return picture_name(stem + ".png", taken);
  }
  return stem + ".explained.png";
}

}  // namespace

void Learner::explain(const Dataset& images, int top, const fs::path& folder,
                      const std::function<void(Prediction)>& deliver) const {
  const Model& model = trained();
  const Engine engine(runtime_);
  const Attribution attribution(model, engine);
  std::error_code error;
  if (!folder.empty() && !fs::create_directories(folder, error) && error)
    fail("cannot create '{}': {}", folder.string(), error.message());
  const Dataset read = model.record.reading(images);
  const ImageList& list = read.images();
  const std::vector<std::string>& classes = model.record.classes;
  std::set<std::string> names;
  for_each_prediction(
      model, list, top, engine,
      [&](Prediction prediction, const ImageList::Item& item, const Tensor& pixels) {
        if (!prediction.error.empty()) return deliver(std::move(prediction));
        Explanation maps = attribution(
            pixels, std::ranges::find(classes, prediction.top[0].label) - classes.begin());
        if (!folder.empty()) {
          maps.picture = folder / picture_name(prediction.input, names);
          if (fs::exists(maps.picture)) list.refuse_as_output(maps.picture);
          write_file(maps.picture, picture_of(list, item, prediction, maps), model.access);
        }
        prediction.explanation = std::move(maps);
        deliver(std::move(prediction));
      });
}

}  // namespace reverie
