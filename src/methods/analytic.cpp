// The closed-form head on frozen features.

#include "methods/closed_form.hpp"
#include "methods/frozen_features.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Analytic final : public ClosedForm {
 public:
  Analytic() : ClosedForm(/*held_out=*/0.2) {}

  void declare(OptionTable& table) override {
    features_.declare(table);
    ClosedForm::declare(table);
  }

  void settle(ImageShape native, const Engine& engine) override {
    features_.settle(native, engine);
  }

  ImageShape input_shape(ImageShape native) const override { return features_.input_shape(native); }

  void build(ImageShape input, Initializer& /*initializer*/) override {
    features_.build(input);
    start(features_.size());
  }

  void learn(const Task& task) override {
    features_.prepare(task);
    add_images(task);
  }

  Slots slots() override { return features_.slots() + ClosedForm::slots(); }

  bool only_sums() const override { return true; }

 private:
  Network features(const Engine& engine) const override { return features_.network(engine); }
  bool is_from_scratch() const override { return features_.uses_patches(); }

  bool has_features_of(const ClosedForm& other) const override {
    const auto* same_method = dynamic_cast<const Analytic*>(&other);
    return same_method != nullptr && features_.same_as(same_method->features_);
  }

  FrozenFeatures features_;
};

}  // namespace

std::unique_ptr<Method> make_analytic(Budget /*budget*/) {
  return std::make_unique<Analytic>();
}

}  // namespace reverie
