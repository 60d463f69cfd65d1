#pragma once

#include "encoders/encoder.hpp"
#include "methods/feature_reader.hpp"
#include "methods/method.hpp"
#include "methods/private_lesson.hpp"

namespace reverie {

/// images -> encoder -> statistics -> head
class ClosedForm : public StatisticalMethod {
 public:
  void declare(OptionTable& table) override;
  ImageShape input_shape(ImageShape native) const override { return encoder().input_shape(native); }
  std::string resize_filter() const override { return encoder().resize_filter(); }
  void build(ImageShape input, Initializer& initializer) override;
  void grow(const TaskClasses& /*classes*/, Initializer& /*initializer*/) override {}
  void learn(const Task& task) override;
  Network network(const Engine& engine) const override;
  Slots slots() override;
  void upgrade(int format_version, NamedTensors& tensors) override;
  void validate(int64_t classes, bool predicts_only) const override;
  void reconfigure(const Settings& before, const Engine& engine) override;

  Network features(const Engine& engine) const override { return encoder().network(engine); }
  std::optional<TracedNetwork> traced_features(const Engine& engine) const override {
    return encoder().traced(engine);
  }
  const Ledger& ledger() const override { return ledger_; }
  const Head& head() const override { return head_; }
  Traces traces() const override { return {.encoder = encoder().is_from_scratch()}; }
  void revisit(const Task& task) override;
  void append(const StatisticalMethod& other) override;
  void erase(int64_t tag) override;
  void drop_adapters() override;
  void regroup(const ClassGroups& groups, const Engine& engine) override;

 protected:
  explicit ClosedForm(double held_out) : held_out_(held_out) {}

  virtual Encoder& encoder() const = 0;

  /// May change the encoder, before it has any class. See reverie::adapt().
  virtual KnownFeatures adapt(const Task& /*task*/) { return {}; }

  /// Trains whatever the method has besides, once the encoder is fixed.
  virtual void train_extras(const Task& /*task*/) {}

  /// Called with each class's images whenever those have changed.
  virtual void on_new_counts(const Tensor& /*counts*/) {}

  /// From a head to the model's logits for these images, whose features are given too.
  virtual std::function<Tensor(const Head&)> scorer(const Task& task, const Tensor& positions,
                                                    const Tensor& features) const;

  PrivacyOptions privacy;  ///< Off, unless the method declares it.

 private:
  void declare_head(OptionTable& table);
  PartLimits limits(const Engine& engine) const;
  HeadOptions head_options() const;
  void clear();
  void solve(const Engine& engine);

  /// Checks the images of a small lesson, and corrects those of known classes.
  void check(const Task& task, const FeatureReader& reader);

  double held_out_;
  bool veiled_ = true;
  bool is_colour_ = false;
  HeadOptions head_options_;
  Ledger ledger_;
  /// If the encoder is adapted, the same for its plain features: that of a model that never
  /// adapted.
  Ledger plain_ledger_;
  Head head_;
};

}  // namespace reverie
