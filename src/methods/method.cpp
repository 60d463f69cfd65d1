#include "methods/method.hpp"

#include "core/memory.hpp"
#include "core/text.hpp"

namespace reverie {

// A rough estimate: multiples of the stored tensors, a batch's activations and gradients, and the
// matrices of a solve.
void Method::require_room(const Tensor& image, const Engine& engine) {
  constexpr double kCopiesToTrain = 5;
  constexpr double kMatricesToSolve = 4;
  Slots fixed = slots();
  std::erase_if(fixed, [](const Slot& slot) { return slot.any_length; });
  double bytes = kCopiesToTrain * static_cast<double>(bytes_in(fixed));
  const StatisticalMethod* solved = statistical();
  if (solved != nullptr) {
    const Tensor& means = solved->ledger().parts.means;
    bytes += (kCopiesToTrain * static_cast<double>(means.nbytes())) +
             (kMatricesToSolve * sizeof(float) * std::pow(means.size(1), 2));
  }
  if (abilities().reads_images_once)
    return require_memory(bytes, "this task", "use fewer features (filters.width)");

  OptionTable table;
  declare(table);
  double batch = 0;
  for (const auto& [name, value] : table.values()) {
    if (name.ends_with(".batch")) batch = std::max(batch, parse_number<double>(value).value_or(0));
  }
  int64_t per_image = 0;
  forward(solved != nullptr ? solved->features(engine) : network(engine), to_input(image),
          {.engine = engine, .bytes = &per_image});
  require_memory(bytes + (batch * static_cast<double>(per_image)), "this task",
                 "use smaller batches, images or networks", engine.device());
}

}  // namespace reverie
