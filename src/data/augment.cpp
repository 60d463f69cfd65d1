#include "data/augment.hpp"

namespace reverie {

Tensor shift_randomly(const Tensor& images, int64_t reach, Random random) {
  if (reach == 0) return images;
  const Tensor offsets = random.integers({2, images.size(0), 1}, (2 * reach) + 1) - reach;
  const auto positions = [&](int64_t axis) {
    const int64_t size = images.size(axis);
    return upload((at::arange(size) + offsets[axis - 1]).clamp(0, size - 1), images.device());
  };
  return images.gather(1, positions(1).unsqueeze(2).unsqueeze(3).expand_as(images))
      .gather(2, positions(2).unsqueeze(1).unsqueeze(3).expand_as(images));
}

Tensor mirror_randomly(const Tensor& images, const Tensor& allowed, Random random) {
  const Tensor chosen = allowed & (random.uniform({images.size(0)}) < 0.5);
  const Tensor columns = at::arange(images.size(2));
  const Tensor taken = at::where(chosen.view({-1, 1}), columns.flip(0), columns);
  return images.gather(2,
                       upload(taken, images.device()).unsqueeze(1).unsqueeze(3).expand_as(images));
}

Tensor warp_randomly(const Tensor& images, double strength, const Secret& secret) {
  constexpr int64_t kKnots = 4;
  constexpr int64_t kBicubic = 2;
  constexpr int64_t kRepeatEdges = 1;
  const int64_t count = images.size(0);
  const Tensor planes = images.permute({0, 3, 1, 2}).to(at::kFloat);
  const Tensor maps = at::eye(2, 3) + (strength * secret.fork("affine").normal({count, 2, 3}));
  const Tensor knots = strength / 2 * secret.fork("elastic").normal({count, 2, kKnots, kKnots});
  const Tensor grid =
      at::affine_grid_generator(maps, planes.sizes(), /*align_corners=*/false) +
      at::upsample_bicubic2d(knots, planes.sizes().slice(2), /*align_corners=*/false)
          .permute({0, 2, 3, 1});
  const Tensor warped =
      at::grid_sampler(planes, upload(grid, images.device()), kBicubic, kRepeatEdges,
                       /*align_corners=*/false);
  return warped.round_().clamp_(0, 255).permute({0, 2, 3, 1}).to(at::kByte).contiguous();
}

Tensor turn(const Tensor& images, const Tensor& turns) {
  const Tensor all =
      at::cat({images, images.rot90(1, {1, 2}), images.rot90(2, {1, 2}), images.rot90(3, {1, 2})});
  const int64_t count = images.size(0);
  return all.index_select(0, (turns * count) + at::arange(count, turns.options()));
}

}  // namespace reverie
