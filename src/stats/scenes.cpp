#include "stats/scenes.hpp"

#include <numeric>

namespace reverie {
namespace {

// Among more, a class's ordinary images are as near to each other as frames are.
constexpr int64_t kMostImages = 1024;
constexpr int64_t kLeastImages = 3;
// As shares of the class's mean squared distance between two images.
constexpr double kLinkShare = 0.2;
constexpr double kTightShare = 0.35;

/// For each point, the first of its connected component.
Tensor components(const Tensor& links) {
  const int64_t size = links.size(0);
  const auto linked = links.accessor<bool, 2>();
  std::vector<int64_t> firsts(size, -1);
  for (int64_t first = 0; first < size; ++first) {
    if (firsts[first] >= 0) continue;
    firsts[first] = first;
    for (std::vector<int64_t> open = {first}; !open.empty();) {
      const int64_t from = open.back();
      open.pop_back();
      for (int64_t to = first + 1; to < size; ++to) {
        if (firsts[to] >= 0 || !linked[from][to]) continue;
        firsts[to] = first;
        open.push_back(to);
      }
    }
  }
  return index_tensor(firsts);
}

}  // namespace

Scenes Scenes::of(const Tensor& features, double twin_distance) {
  const int64_t size = features.size(0);
  const Tensor own = at::arange(size);
  if (size < kLeastImages || size > kMostImages) return {own, own};
  const Tensor centred = features - features.mean(0);
  const Tensor products = centred.mm(centred.t());
  const Tensor squares = products.diagonal() + products.diagonal().unsqueeze(1) - (2 * products);
  const double usual = squares.sum().item<double>() / static_cast<double>(size * (size - 1));
  const double twins = twin_distance * features.square().sum(1).mean().item<double>();

  Tensor firsts = components(squares <= std::min(kLinkShare * usual, twins));
  const Tensor together = firsts == firsts.unsqueeze(1);
  const Tensor members = together.sum(1);
  const Tensor sums = at::zeros({size}).index_add_(0, firsts, (squares * together).sum(1));
  const Tensor within = sums.index({firsts}) / (members * (members - 1)).clamp_min(1);
  firsts = at::where(within <= std::min(kTightShare * usual, 2 * twins), firsts, own);
  const auto [leaders, scenes] = at::_unique(firsts, /*sorted=*/true, /*return_inverse=*/true);
  return {scenes, leaders, usual <= twins};
}

Tensor Scenes::means(const Tensor& features) const {
  return at::zeros({count(), features.size(1)}).index_add_(0, of_image, features) /
         of_image.bincount().unsqueeze(1);
}

}  // namespace reverie
