#include "metrics/umap.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace reverie {
namespace {

constexpr int64_t kNeighbours = 15;  // Counting the point itself.
constexpr int64_t kEpochs = 500;
constexpr int64_t kPushesPerPull = 5;
// 1 / (1 + a d^2b) is the curve that fits a least distance of 0.1.
constexpr double kA = 1.577;
constexpr double kB = 0.895;

/// [points, points]: how surely each two are neighbours.
Tensor fuzzy_graph(const Tensor& products) {
  const Tensor squares = products.diagonal() + products.diagonal().unsqueeze(1) - (2 * products);
  squares.fill_diagonal_(std::numeric_limits<double>::infinity());
  const int64_t count = std::min(kNeighbours, products.size(0)) - 1;
  const auto [nearest, neighbours] = squares.topk(count, 1, /*largest=*/false);
  const Tensor distances = nearest.clamp_min(0).sqrt();
  const Tensor beyond = distances - distances.slice(1, 0, 1);

  // Bisects for each point's scale, at which its memberships add up to log2 of their number.
  Tensor scale = (distances.mean(1, true) + 1e-30) * 1e3;
  for (int round = 0; round < 30; ++round) {
    const Tensor lower = scale * std::pow(1e-6, std::pow(0.5, round + 1));
    scale = at::where((-beyond / lower).exp().sum(1, true) > std::log2(count + 1), lower, scale);
  }
  const Tensor directed = at::zeros_like(products).scatter_(1, neighbours, (-beyond / scale).exp());
  return directed + directed.t() - (directed * directed.t());
}

/// The two main components, in a box of side 10.
Tensor first_layout(const Tensor& products, Random random) {
  const Tensor components = std::get<1>(at::linalg_eigh(products)).slice(1, -2);
  return ((5 * components / components.abs().max()) + (1e-4 * random.normal(components.sizes())))
      .contiguous();
}

}  // namespace

Tensor umap(const Tensor& points, Random random) {
  const int64_t count = points.size(0);
  if (count < 3) return at::arange(count, at::kDouble).unsqueeze(1).repeat({1, 2});
  const Tensor centred = points - points.mean(0);
  const Tensor products = centred.mm(centred.t()).to(at::kCPU, at::kDouble);
  const Tensor graph = fuzzy_graph(products);
  const Tensor edges = graph.nonzero();
  const Tensor strengths = graph.masked_select(graph != 0);
  Tensor layout = first_layout(products, random.fork("start"));
  auto at = layout.accessor<double, 2>();

  for (int64_t epoch = 0; epoch < kEpochs; ++epoch) {
    const double rate = 1 - (static_cast<double>(epoch) / kEpochs);
    const auto move = [&](int64_t point, int64_t other, bool pull) {
      const std::array gap = {at[point][0] - at[other][0], at[point][1] - at[other][1]};
      const double square = (gap[0] * gap[0]) + (gap[1] * gap[1]);
      if (square == 0) return;
      const double power = kA * std::pow(square, kB);
      const double force = 2 * kB * (pull ? -power / square : 1 / (square + 1e-3)) / (1 + power);
      for (const int axis : {0, 1}) {
        const double step = rate * std::clamp(force * gap[axis], -4.0, 4.0);
        at[point][axis] += step;
        if (pull) at[other][axis] -= step;
      }
    };
    const Tensor drawn = edges.index({random.fork(epoch).uniform(strengths.sizes()) < strengths});
    const Tensor strangers =
        random.fork(epoch).fork("strangers").integers({drawn.size(0), kPushesPerPull}, count);
    const auto edge = drawn.accessor<int64_t, 2>();
    const auto stranger = strangers.accessor<int64_t, 2>();
    for (int64_t i = 0; i < edge.size(0); ++i) {
      move(edge[i][0], edge[i][1], /*pull=*/true);
      for (int64_t k = 0; k < kPushesPerPull; ++k) move(edge[i][0], stranger[i][k], /*pull=*/false);
    }
  }
  return layout;
}

}  // namespace reverie
