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

Tensor turn(const Tensor& images, const Tensor& turns) {
  const Tensor all =
      at::cat({images, images.rot90(1, {1, 2}), images.rot90(2, {1, 2}), images.rot90(3, {1, 2})});
  const int64_t count = images.size(0);
  return all.index_select(0, (turns * count) + at::arange(count, turns.options()));
}

}  // namespace reverie
