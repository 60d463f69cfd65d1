#pragma once

#include "core/option_table.hpp"
#include "encoders/encoder.hpp"
#include "nets/initializer.hpp"
#include "stats/head.hpp"
#include "stats/ledger.hpp"
#include "train/task.hpp"

namespace reverie {

class StatisticalMethod;

struct Abilities {
  bool reads_images_once = false;
  /// Its tensors depend on how the classes were split into tasks, and not only on their number.
  bool grows_by_task = true;
  /// If not 0, all that it keeps and finds of a task is (epsilon, delta)-differentially private.
  double epsilon = 0;
  double delta = 0;
};

/// What a method keeps of images besides their own part of the statistics.
struct Traces {
  bool encoder = false;   ///< It learned from the first task.
  bool networks = false;  ///< Others have learned from any task.
};

/// A way to learn. The learner calls declare(), build(), and then grow() and learn() for each task.
/// To load a model it makes the same calls but for learn(), and fills slots().
class Method {
 public:
  virtual ~Method() = default;

  virtual void declare(OptionTable& table) = 0;

  virtual Abilities abilities() const { return {}; }

  /// Itself, if it keeps class statistics, and else null.
  virtual StatisticalMethod* statistical() { return nullptr; }

  /// Fills in the options that depend on the first task, most of whose images are like `typical`,
  /// before anything is built.
  virtual void settle(ImageShape /*typical*/, const Engine& /*engine*/) {}

  /// What to convert all images to, given the first task's (0 x 0 if their sizes differ).
  virtual ImageShape input_shape(ImageShape native) const = 0;

  /// See PixelRule.
  virtual std::string resize_filter() const { return ""; }

  /// Makes the networks, with no classes yet.
  virtual void build(ImageShape input, Initializer& initializer) = 0;

  /// Makes room for a task.
  virtual void grow(const TaskClasses& classes, Initializer& initializer) = 0;

  virtual void learn(const Task& task) = 0;

  /// From the input (see to_input) to [images, classes] logits. Prediction and export both use it.
  virtual Network network(const Engine& engine) const = 0;

  /// Everything that the method keeps between tasks.
  virtual Slots slots() = 0;

  /// Rewrites the tensors, and its own options, of a model in an older format.
  virtual void upgrade(int /*format_version*/, NamedTensors& /*tensors*/) {}

  /// Throws unless the slots of any length, as a file has filled them, suit this many classes.
  virtual void validate(int64_t /*classes*/, bool /*predicts_only*/) const {}

  /// Puts into effect the options that differ from `before` and need no images.
  virtual void reconfigure(const Settings& /*before*/, const Engine& /*engine*/) {}

  /// [classes, per_class, height, width, channels] bytes, if the method has an image generator.
  virtual Tensor dream(int64_t /*per_class*/, Random /*random*/, const Engine& /*engine*/) const {
    return {};
  }

  /// [images, weights] for images given as bytes, if the method generates weights.
  virtual Tensor generated_weights(const Tensor& /*images*/, const Engine& /*engine*/) const {
    return {};
  }

  /// Throws if a task would not fit in memory. `image` is one of its images.
  void require_room(const Tensor& image, const Engine& engine);
};

/// Keeps statistics of each class, and solves a head from them. So it forgets nothing, judges
/// novelty, and its classes can be merged, joined and dropped.
class StatisticalMethod : public Method {
 public:
  StatisticalMethod* statistical() final { return this; }

  /// From the input to the features that the statistics describe.
  virtual Network features(const Engine& engine) const = 0;
  virtual std::optional<TracedNetwork> traced_features(const Engine& engine) const = 0;
  virtual const Ledger& ledger() const = 0;
  virtual const Head& head() const = 0;

  virtual Traces traces() const = 0;

  /// For images that it has learned before: gives more weight to any that it answers wrongly.
  virtual void revisit(const Task& task) = 0;

  /// Adds the classes of another model of the same method. Throws if their features differ.
  virtual void append(const StatisticalMethod& other) = 0;

  /// Deletes a tag's statistics. regroup() must follow, and drop the classes that have no others.
  virtual void erase(int64_t tag) = 0;

  /// Falls back on the features that did not learn from the first task. regroup() must follow.
  virtual void drop_adapters() = 0;

  /// Joins, reorders and drops classes, and solves the head again.
  virtual void regroup(const ClassGroups& groups, const Engine& engine) = 0;
};

}  // namespace reverie
