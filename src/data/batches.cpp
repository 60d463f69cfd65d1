#include "data/batches.hpp"

#include <ATen/core/grad_mode.h>

#include "data/doubts.hpp"
#include "data/task_data.hpp"

namespace reverie {

void for_each_batch(const ImageList& list, Items items, ImageShape shape, const std::string& phase,
                    const Engine& engine,
                    const std::function<void(Items, const ImageBatch&)>& visit) {
  const at::NoGradGuard no_gradients;
  const int64_t total = std::ssize(items);
  Doubts doubts(list);
  for (int64_t done = 0; done < total;) {
    const Items part = items.subspan(done, std::min(images_per_pass(shape), total - done));
    const ImageBatch batch = list.read(part, shape);
    doubts.add(part, batch);
    visit(part, batch);
    done += std::ssize(part);
    engine.report({phase, done, total});
  }
  doubts.warn(engine);
}

}  // namespace reverie
