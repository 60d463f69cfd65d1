#include "nets/patch_features.hpp"

namespace reverie {
namespace {

constexpr int64_t kFirstGrid = 4;
constexpr int64_t kSecondGrid = 3;
constexpr int64_t kPatches = 30000;
constexpr int64_t kIterations = 10;
// Added to every variance before whitening, as a share of their mean, so that noise stays small.
constexpr double kFirstFloor = 0.05;
constexpr double kSecondFloor = 0.7;

Tensor unit_rows(const Tensor& rows) {
  return rows / rows.norm(2, 1, true).clamp_min(1e-12);
}

/// [kPatches, channels x side x side], from random places in [images, channels, height, width].
Tensor random_patches(const Tensor& maps, int64_t side, Random random) {
  const Tensor padded = at::constant_pad_nd(maps.to(at::kFloat), std::vector<int64_t>(4, side / 2));
  const Tensor all = padded.unfold(2, side, 1).unfold(3, side, 1).permute({0, 2, 3, 1, 4, 5});
  const auto along = [&](int64_t axis) {
    return random.fork(axis).integers({kPatches}, all.size(axis)).to(maps.device());
  };
  return all.index({along(0), along(1), along(2)}).flatten(1);
}

/// Spherical k-means that ignores sign.
Tensor cluster(const Tensor& points, int64_t count, Random random) {
  const Tensor seeds = random.fork("seeds").choices(points.square().sum(1) + 1e-12, count);
  const Tensor jitter = random.fork("jitter").normal({count, points.size(1)}).to(points.device());
  Tensor centres = unit_rows(points.index_select(0, seeds) + (0.01 * jitter));
  for (int64_t iteration = 0; iteration < kIterations; ++iteration) {
    const Tensor scores = points.mm(centres.t());
    const Tensor nearest = scores.abs().argmax(1, /*keepdim=*/true);
    const Tensor pulls = points * scores.gather(1, nearest);
    // On a GPU, index_add adds in any order.
    centres = unit_rows(points.is_cpu()
                            ? centres.index_add(0, nearest.flatten(), pulls)
                            : centres.index_put({nearest.flatten()}, pulls, /*accumulate=*/true));
  }
  return centres;
}

void fit_layer(const Conv& layer, const Tensor& maps, double floor, Random random) {
  const Tensor patches = random_patches(maps, layer.weight.size(2), random.fork("patches"));
  const Tensor mean = patches.mean(0);
  const Tensor centred = patches - mean;
  const auto [variances, axes] =
      at::linalg_eigh((centred.t().mm(centred) / kPatches).to(at::kDouble));
  const Tensor scales = (variances.clamp_min(0) + (floor * variances.mean()) + 1e-4).rsqrt();
  const Tensor whitening = (axes * scales).mm(axes.t()).to(at::kFloat);
  const Tensor white = centred.mm(whitening);
  // Evens out contrast, so that the strongest edges do not take every filter.
  const Tensor lengths = white.norm(2, 1, true);
  const Tensor evened = white / (lengths + (0.3 * lengths.mean()) + 1e-12);
  const Tensor filters = cluster(evened, layer.weight.size(0) / 2, random).mm(whitening);
  const Tensor both_signs = at::cat({filters, -filters});
  layer.weight.copy_(both_signs.view_as(layer.weight));
  layer.bias.copy_(-both_signs.mv(mean));
}

Network front(const Conv& first) {
  return sequence(Rescale{0.5, 0.5}, first, LeakyRelu{0}, AveragePool{});
}

Network between() {
  return sequence(AveragePool{}, SquareRoot{});
}

}  // namespace

PatchFeatures PatchFeatures::blank(ImageShape input, int64_t width) {
  const auto conv = [](int64_t in, int64_t out, int64_t side) {
    return Conv{{at::zeros({out, in, side, side}), at::zeros({out})}};
  };
  return {conv(input.channels, 2 * width, 5), conv(2 * width, 28 * width, 3)};
}

void PatchFeatures::fit(const Tensor& images, Random random, const Engine& engine) {
  const Tensor input = to_input(images);
  fit_layer(first, (input + 1) / 2, kFirstFloor, random.fork("first"));
  fit_layer(second, forward(front(first) + between(), input, {engine}), kSecondFloor,
            random.fork("second"));
}

int64_t PatchFeatures::size() const {
  return (first.weight.size(0) * kFirstGrid * kFirstGrid) +
         (second.weight.size(0) * kSecondGrid * kSecondGrid);
}

Network PatchFeatures::network() const {
  const Network deeper = between() + sequence(second, LeakyRelu{0}, GridPool{kSecondGrid});
  return front(first) + sequence(Concat{{sequence(GridPool{kFirstGrid}), deeper}}, SquareRoot{});
}

Slots PatchFeatures::slots() {
  return reverie::slots(first, "filters.first") + reverie::slots(second, "filters.second");
}

}  // namespace reverie
