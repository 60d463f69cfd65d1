#include "learner/attribution.hpp"

#include <ATen/core/grad_mode.h>
#include <torch/csrc/autograd/autograd.h>

#include <algorithm>

#include "core/fail.hpp"
#include "data/task_data.hpp"

namespace reverie {
namespace {

constexpr int64_t kMostCells = 8;
constexpr int64_t kLeastCellPixels = 4;

/// For each pixel along one side, its cell.
Tensor cells_along(int64_t pixels) {
  const int64_t cells = std::clamp<int64_t>(pixels / kLeastCellPixels, 1, kMostCells);
  return at::arange(pixels).mul(cells).floor_divide(pixels);
}

std::vector<float> values_of(const Tensor& map) {
  const Tensor own = map.to(at::kCPU, at::kFloat).contiguous();
  return {own.const_data_ptr<float>(), own.const_data_ptr<float>() + own.numel()};
}

}  // namespace

Attribution::Attribution(const Model& model, const Engine& engine)
    : model_(model), engine_(engine) {
  if (model.record.input.is_vectors()) fail<UsageError>("only a model of images can be explained");
  if (model.statistical() != nullptr) traced_ = model.statistical()->traced_features(engine);
}

Explanation Attribution::operator()(const Tensor& image, int64_t answer) const {
  const Tensor maps = traced_ ? by_gradients(*traced_, image, answer) : by_occlusion(image, answer);
  return {maps.size(1), maps.size(2), values_of(maps[0]),
          maps.size(0) > 1 ? values_of(maps[1]) : std::vector<float>()};
}

Tensor Attribution::scores(const Tensor& features, int64_t answer) const {
  const Tensor logits = model_.logits(features, engine_).to(at::kFloat);
  Tensor margins = logits.select(1, answer);
  if (logits.size(1) > 1)
    margins = margins -
              at::cat({logits.slice(1, 0, answer), logits.slice(1, answer + 1)}, 1).logsumexp(1);
  const Tensor novelty = model_.novelty(features);
  return novelty.defined() ? at::stack({margins, novelty}, 1) : margins.unsqueeze(1);
}

Tensor Attribution::by_gradients(const TracedNetwork& traced, const Tensor& image,
                                 int64_t answer) const {
  const at::AutoGradMode gradients(true);
  traced.tokens->clear();
  const Tensor features =
      forward(traced.network, to_input(image.unsqueeze(0).to(engine_.device())), {engine_});
  const std::vector<Tensor> tokens = std::exchange(*traced.tokens, {});
  const auto patches = [&](const Tensor& all) {
    return all.detach()[0].slice(0, -traced.side * traced.side);
  };
  std::vector<Tensor> maps;
  for (const Tensor& score : scores(features, answer)[0].unbind()) {
    const std::vector<Tensor> slopes =
        torch::autograd::grad({score}, tokens, {}, /*retain_graph=*/true);
    Tensor sum = at::zeros({traced.side * traced.side}, features.options());
    for (std::size_t i = 0; i < tokens.size(); ++i)
      sum += (patches(slopes[i]) * (patches(tokens[i]) - patches(tokens[i]).mean(0))).sum(1);
    maps.push_back(sum.view({traced.side, -1}) / traced.depths);
  }
  return at::stack(maps);
}

Tensor Attribution::by_occlusion(const Tensor& image, int64_t answer) const {
  const Tensor rows = cells_along(image.size(0));
  const Tensor columns = cells_along(image.size(1));
  const int64_t across = columns.max().item<int64_t>() + 1;
  const Tensor cells = ((rows.unsqueeze(1) * across) + columns).unsqueeze(2);
  const Tensor colour = image.to(at::kFloat).mean({0, 1}).round().to(at::kByte);
  std::vector<Tensor> parts;
  // Cell -1 leaves the image whole.
  for (const Tensor& hidden : at::arange(-1, cells.max().item<int64_t>() + 1)
                                  .split(images_per_pass(model_.record.input))) {
    const Tensor images = at::where(cells == hidden.view({-1, 1, 1, 1}), colour, image);
    parts.push_back(scores(model_.answer(images.to(engine_.device()), engine_).features, answer));
  }
  const Tensor all = at::cat(parts);
  return (all[0] - all.slice(0, 1)).t().unflatten(1, {-1, across});
}

}  // namespace reverie
