#pragma once

#include "core/option_table.hpp"
#include "data/task_data.hpp"
#include "nets/initializer.hpp"
#include "train/class_statistics.hpp"
#include "train/loop.hpp"

namespace reverie {

/// Which classes a task holds, as positions among the model's.
struct TaskClasses {
  int64_t old = 0;    ///< How many the model knew before. New classes follow them.
  int64_t total = 0;  ///< How many it knows after.
  std::vector<int64_t> present;
};

/// All that a method gets to learn from. Nothing in it leads to an earlier task's images.
struct Task {
  const TaskData& data;
  TaskClasses classes;
  Random random;
  const Engine& engine;
  /// Takes the true and predicted classes of images that the method has not learned yet.
  std::function<void(const Tensor& labels, const Tensor& predicted)> on_held_out;

  bool is_first() const { return classes.old == 0; }
  void train(const Phase& phase) const { reverie::train(phase, random, engine); }

  /// The positions of up to `count` random images.
  Tensor sample(std::string_view purpose, int64_t count) const {
    return random.fork(purpose).permutation(data.size()).slice(0, 0, count);
  }
};

/// Class statistics, and the network whose features they describe.
struct Memory {
  Network trunk;
  ClassStatistics statistics;
};

/// A way to learn. The learner calls declare(), build(), and then grow() and learn() for each task.
/// To load a model it makes the same calls but for learn(), and fills slots().
class Method {
 public:
  virtual ~Method() = default;

  virtual void declare(OptionTable& table) = 0;

  /// Fills in the options that depend on the first task, before anything is built. Also checks a
  /// backbone that has moved.
  virtual void settle(ImageShape /*native*/, const Engine& /*engine*/) {}

  /// What to convert all images to, given the first task's (0 x 0 if their sizes differ).
  virtual ImageShape input_shape(ImageShape native) const = 0;

  /// Makes the networks, with no classes yet.
  virtual void build(ImageShape input, Initializer& initializer) = 0;

  /// Makes room for a task.
  virtual void grow(const TaskClasses& classes, Initializer& initializer) = 0;

  virtual void learn(const Task& task) = 0;

  /// From the input (see to_input) to [images, classes] logits. Prediction and export both use it.
  virtual Network network(const Engine& engine) const = 0;

  /// Everything that the method keeps between tasks.
  virtual Slots slots() = 0;

  /// From the input of the network's last layer: is each image unlike every class? Undefined if the
  /// method cannot tell.
  virtual Tensor unknown(const Tensor& /*features*/) const { return {}; }

  /// [classes, per_class, height, width, channels] bytes, if the method has an image generator.
  virtual Tensor dream(int64_t /*per_class*/, Random /*random*/, const Engine& /*engine*/) const {
    return {};
  }

  /// [images, weights] for images given as bytes, if the method generates weights.
  virtual Tensor generated_weights(const Tensor& /*images*/, const Engine& /*engine*/) const {
    return {};
  }

  virtual std::optional<Memory> memory(const Engine& /*engine*/) const { return std::nullopt; }

  /// Whether it only adds up images, in one pass, and so forgets none.
  virtual bool only_sums() const { return false; }
};

/// What `trunk` makes of any number of images, given as bytes.
Tensor features_of(const Network& trunk, const Tensor& images, const Engine& engine);

}  // namespace reverie
