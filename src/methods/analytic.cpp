// The closed-form head on a backbone, on patch filters, or on the user's own vectors.

#include "core/fail.hpp"
#include "methods/adaptation.hpp"
#include "methods/closed_form.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

// 12 x 12 patches for 16 x 16. Merging or pruning as many tokens loses more accuracy.
constexpr double kQuickPatchShare = 0.56;

class Analytic final : public ClosedForm {
 public:
  explicit Analytic(Budget budget) : ClosedForm(/*held_out=*/0.2) {
    if (budget != Budget::quick) return;
    adaptation_.schedule.steps = 0;
    options_.patch_share = kQuickPatchShare;
  }

  void declare(OptionTable& table) override {
    options_.declare(table);
    adaptation_.declare(table);
    ClosedForm::declare(table);
    table
        .add("privacy.epsilon", privacy.epsilon, {0, 1000},
             "Of differential privacy, for an image that is given once. 0 is off.")
        .fixed();
    table.add("privacy.delta", privacy.delta, {1e-15, 0.1}, "The chance that this bound fails.")
        .fixed();
    table.add("privacy.keep_small", privacy.keeps_small_classes,
              "Learn a class that the noise drowns, with a warning, instead of stopping.");
  }

  Abilities abilities() const override {
    return {.reads_images_once = true,
            .grows_by_task = false,
            .epsilon = privacy.epsilon,
            .delta = privacy.delta};
  }

  void settle(ImageShape typical, const Engine& engine) override {
    // Under differential privacy, not even the images' sizes may decide anything.
    options_.choose(privacy.epsilon > 0 && !typical.is_vectors() ? ImageShape{0, 0, 3} : typical);
    // The noise grows with the number of features, and is set for a vector of unit length.
    if (privacy.epsilon > 0) options_.layers = kLastLayerOnly;
    options_.adapted_blocks = 0;
    may_adapt_ = options_.is_pretrained() && privacy.epsilon == 0;
    encoder_.reset();
    if (options_.is_pretrained()) pretrained().locate(engine);
  }

  void build(ImageShape input, Initializer& initializer) override {
    if (options_.is_pretrained() == options_.hash.empty()) {
      fail<UsageError>("the model's features cannot change to those of backbone '{}'",
                       options_.backbone);
    }
    if (privacy.epsilon > 0 && encoder().is_from_scratch()) {
      fail<UsageError>(
          "differential privacy needs a public backbone: filters from scratch learn from the "
          "images themselves");
    }
    ClosedForm::build(input, initializer);
  }

  void upgrade(int format_version, NamedTensors& tensors) override {
    options_.layers = kLastLayerOnly;
    options_.width = options_.features;
    options_.int8 = false;  // So that it answers as it did.
    ClosedForm::upgrade(format_version, tensors);
  }

  Network features(const Engine& engine) const override {
    const Network own = ClosedForm::features(engine);
    return privacy.epsilon > 0 && !options_.is_pretrained() ? own + sequence(UnitLength{}) : own;
  }

  void reconfigure(const Settings& before, const Engine& engine) override {
    if (options_.is_pretrained()) {
      if (options_.backbone != before.at("backbone"))
        pretrained().relocate(before.at("backbone"), engine);
      pretrained().embed_as_asked(engine);
    }
    ClosedForm::reconfigure(before, engine);
  }

 private:
  /// Made on first use, when the options have been set.
  Encoder& encoder() const override {
    if (!encoder_) encoder_ = make_encoder(options_);
    return *encoder_;
  }

  KnownFeatures adapt(const Task& task) override {
    return may_adapt_ ? reverie::adapt(pretrained(), task, adaptation_) : KnownFeatures();
  }

  PretrainedEncoder& pretrained() { return dynamic_cast<PretrainedEncoder&>(encoder()); }

  AdaptationOptions adaptation_;
  bool may_adapt_ = false;  ///< Only in the call that creates the model.
  mutable EncoderOptions options_;
  mutable std::unique_ptr<Encoder> encoder_;
};

}  // namespace

std::unique_ptr<Method> make_analytic(Budget budget) {
  return std::make_unique<Analytic>(budget);
}

}  // namespace reverie
