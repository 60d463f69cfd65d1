#include "train/schedule.hpp"

namespace reverie {

void Schedule::declare(OptionTable& table, const std::string& prefix) {
  table.add(prefix + ".steps", steps, {0, 1e9}, "Steps a task. 0 counts epochs instead.");
  table.add(prefix + ".epochs", epochs, {0, 1e6}, "Most epochs a task, when steps is 0.");
  table.add(prefix + ".patience", patience, {0, 1e6},
            "Stop after this many epochs without a lower loss, and keep the best. 0 never stops.");
  table.add(prefix + ".batch", batch, {1, 8192}, "Images a step.");
  table.add(prefix + ".rate", rate, {0, 1e30}, "Adam's learning rate.");
  table.add(prefix + ".decay", decay, "Lower the rate linearly to 0.");
  table.add(prefix + ".beta1", beta1, {0, 0.999}, "Adam's first-moment decay.");
}

}  // namespace reverie
