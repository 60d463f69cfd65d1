#include "encoders/patch_features.hpp"

#include "data/sampler.hpp"

namespace reverie {
namespace {

constexpr int64_t kImagesForFilters = 1024;
constexpr int64_t kPatches = 30000;
constexpr int64_t kIterations = 10;
constexpr double kSecondFloor = 0.7;
// Filters from fewer images would be pieces of those images.
constexpr int64_t kLeastImagesForFilters = 50;

/// Made-up pictures of soft-edged blots, in the shape of `images`.
Tensor blots_like(const Tensor& images, Random random) {
  const auto field = [&](int64_t cell, int64_t channels) {
    const Tensor coarse = random.fork(cell).normal(
        {images.size(0), channels, 1 + (images.size(1) / cell), 1 + (images.size(2) / cell)});
    return at::upsample_bicubic2d(coarse, {images.size(1), images.size(2)},
                                  /*align_corners=*/false);
  };
  const Tensor light =
      (8 * field(5, 1)).sigmoid() * (field(8, images.size(3)) + (0.5 * field(2, 1)) + 1).sigmoid();
  return to_pixels((2 * light) - 1).to(images.device());
}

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

Network between(const PatchFeatures::Design& design) {
  const Network pooled = sequence(AveragePool{}, SquareRoot{});
  return design.evens_contrast ? pooled + sequence(UnitLength{}) : pooled;
}

Network back(const Conv& second, const PatchFeatures::Design& design) {
  return between(design) + sequence(second, LeakyRelu{0}, design.second_pool);
}

}  // namespace

PatchFeatures PatchFeatures::blank(ImageShape input, const Design& design) {
  const auto conv = [](int64_t in, int64_t filters, int64_t side) {
    return Conv{{at::zeros({2 * filters, in, side, side}), at::zeros({2 * filters})}};
  };
  return {design, conv(input.channels, design.first_filters, 5),
          conv(2 * design.first_filters, design.second_filters, 3)};
}

void PatchFeatures::fit(const TaskData& data, Random random, const Engine& engine) {
  Sampler sampler = Sampler::class_balanced(data.labels(), random.fork("filter images"));
  Tensor images = data.batch(sampler.indices(0, kImagesForFilters)).images;
  if (data.size() < kLeastImagesForFilters) images = blots_like(images, random.fork("blots"));
  const Tensor input = to_input(images);
  fit_layer(first, (input + 1) / 2, design.floor, random.fork("filters").fork("first"));
  fit_layer(second, forward(front(first) + between(design), input, {engine}), kSecondFloor,
            random.fork("filters").fork("second"));
}

bool PatchFeatures::same_as(const PatchFeatures& other) const {
  return first.weight.cpu().equal(other.first.weight.cpu()) &&
         second.weight.cpu().equal(other.second.weight.cpu());
}

int64_t PatchFeatures::size() const {
  return (first.weight.size(0) * design.first_pool.side * design.first_pool.side) +
         (second.weight.size(0) * design.second_pool.side * design.second_pool.side);
}

Network PatchFeatures::network() const {
  const Concat both{{sequence(design.first_pool), back(second, design)}};
  return front(first) + sequence(both, SquareRoot{});
}

Network PatchFeatures::shallow() const {
  return front(first) + sequence(design.first_pool, SquareRoot{});
}

Network PatchFeatures::deep() const {
  return front(first) + back(second, design) + sequence(SquareRoot{});
}

Slots PatchFeatures::slots() {
  return reverie::slots(first, "filters.first") + reverie::slots(second, "filters.second");
}

}  // namespace reverie
