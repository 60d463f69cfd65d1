#include "data/sampler.hpp"

namespace reverie {

std::vector<Tensor> members_by_class(const Tensor& labels) {
  const Tensor counts = labels.bincount();
  return labels.argsort(/*stable=*/true, 0, /*descending=*/false)
      .split_with_sizes(
          {counts.const_data_ptr<int64_t>(), static_cast<std::size_t>(counts.numel())});
}

Sampler Sampler::shuffled(int64_t images, Random random) {
  return {{{at::arange(images)}}, random};
}

Sampler Sampler::class_balanced(const Tensor& labels, Random random) {
  std::vector<Group> groups;
  for (const Tensor& members : members_by_class(labels)) {
    if (members.numel() > 0) groups.push_back({members});
  }
  return {std::move(groups), random};
}

Tensor Sampler::indices(int64_t step, int64_t batch) {
  std::vector<int64_t> chosen;
  for (int64_t position = step * batch; position < (step + 1) * batch; ++position) {
    const int64_t which = position % std::ssize(groups_);
    const int64_t turn = position / std::ssize(groups_);
    Group& group = groups_[which];
    const int64_t size = group.members.numel();
    if (group.epoch != turn / size) {
      group.epoch = turn / size;
      group.order =
          group.members.index_select(0, random_.fork(which).fork(group.epoch).permutation(size));
    }
    chosen.push_back(group.order.const_data_ptr<int64_t>()[turn % size]);
  }
  return index_tensor(chosen);
}

}  // namespace reverie
