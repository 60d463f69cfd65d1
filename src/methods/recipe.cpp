#include "methods/recipe.hpp"

#include "data/image_list.hpp"
#include "encoders/encoder.hpp"
#include "methods/registry.hpp"
#include "reverie/error.hpp"

namespace reverie {

Recipe choose_recipe(Recipe given, const Dataset& first_task) {
  if (const int64_t width = first_task.images().vector_width; width > 0) {
    std::string& own = given.settings["backbone.width"];
    if (own.empty() || own == "0") own = std::to_string(width);
  }
  if (given.method != kAutomatic) return given;
  const Recipe analytic{"analytic", given.settings};
  if (make_method(analytic.method, "standard", analytic.settings)->abilities().epsilon > 0)
    return analytic;
  EncoderOptions encoder;
  if (given.settings.contains("backbone")) encoder.backbone = given.settings.at("backbone");
  encoder.choose(first_task.images().typical_shape());
  if (encoder.backbone != "none") return analytic;

  Recipe from_scratch{"dfgr-plus", given.settings};
  std::erase_if(from_scratch.settings, [](const auto& option) {
    return option.first.starts_with("backbone") || option.first.starts_with("adapter.") ||
           (option.first.starts_with("privacy.") && option.first != "privacy.veil");
  });
  from_scratch.settings["generator.steps"] = "0";
  try {
    const auto method = make_method(from_scratch.method, "standard", from_scratch.settings);
    if (method->input_shape(first_task.native_shape()).channels == 1)
      from_scratch.settings["expert.steps"] = "0";
    return from_scratch;
  } catch (const UsageError&) {
    return analytic;  // It takes any size, and wider filters.
  }
}

}  // namespace reverie
