#pragma once

#include "encoders/encoder.hpp"
#include "methods/feature_reader.hpp"
#include "methods/method.hpp"
#include "stats/correction.hpp"

namespace reverie {

/// images -> encoder -> statistics -> head
class ClosedForm : public StatisticalMethod {
 public:
  void declare(OptionTable& table) override;
  ImageShape input_shape(ImageShape native) const override { return encoder().input_shape(native); }
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& classes, Initializer& initializer) override;
  void learn(const Task& task) override;
  Network network(const Engine& engine) const override;
  Slots slots() override;
  void upgrade(int format_version, NamedTensors& tensors) override;
  void validate(int64_t classes, bool predicts_only) const override;
  void reconfigure(const Settings& before, const Engine& engine) override;

  Network features(const Engine& engine) const override { return encoder().network(engine); }
  const Statistics& statistics() const override { return solved_.statistics; }
  const Head& head() const override { return solved_.head; }
  void revisit(const Task& task) override;
  void append(const StatisticalMethod& other) override;
  void regroup(const ClassGroups& groups, const Engine& engine) override;

 protected:
  explicit ClosedForm(double held_out) : held_out_(held_out) {}

  virtual Encoder& encoder() const = 0;

  /// Trains whatever the method has besides, once the encoder is fixed.
  virtual void train_extras(const Task& /*task*/) {}

  /// Called whenever the classes' counts have changed.
  virtual void on_new_statistics() {}

  /// From a head to the model's logits for these images, whose features are given too.
  virtual std::function<Tensor(const Head&)> scorer(const Task& task, const Tensor& positions,
                                                    const Tensor& features) const;

 private:
  void declare_head(OptionTable& table);
  PartLimits limits(const Engine& engine) const;
  void solve(const Engine& engine);

  /// Checks the images of a small lesson, and corrects those of known classes.
  void check(const Task& task, const FeatureReader& reader);

  double held_out_;
  bool veiled_ = true;
  HeadOptions head_options_;
  Solved solved_;
};

}  // namespace reverie
