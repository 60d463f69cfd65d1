// The closed-form head on a backbone, on patch filters, or on the user's own vectors.

#include "core/fail.hpp"
#include "encoders/pretrained.hpp"
#include "methods/closed_form.hpp"
#include "methods/registry.hpp"

namespace reverie {
namespace {

class Analytic final : public ClosedForm {
 public:
  Analytic() : ClosedForm(/*held_out=*/0.2) {}

  void declare(OptionTable& table) override {
    options_.declare(table);
    ClosedForm::declare(table);
  }

  Abilities abilities() const override {
    return {.reads_images_once = true, .grows_by_task = false};
  }

  void settle(ImageShape typical, const Engine& engine) override {
    options_.choose(typical);
    encoder_.reset();
    if (options_.is_pretrained()) pretrained().locate(engine);
  }

  void build(ImageShape input, Initializer& initializer) override {
    if (options_.is_pretrained() == options_.hash.empty()) {
      fail<UsageError>("the model's features cannot change to those of backbone '{}'",
                       options_.backbone);
    }
    ClosedForm::build(input, initializer);
  }

  void reconfigure(const Settings& before, const Engine& engine) override {
    if (options_.is_pretrained()) {
      if (options_.backbone != before.at("backbone")) {
        options_.revision.clear();
        pretrained().locate(engine);
      }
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

  PretrainedEncoder& pretrained() { return dynamic_cast<PretrainedEncoder&>(encoder()); }

  mutable EncoderOptions options_;
  mutable std::unique_ptr<Encoder> encoder_;
};

}  // namespace

std::unique_ptr<Method> make_analytic(Budget /*budget*/) {
  return std::make_unique<Analytic>();
}

}  // namespace reverie
