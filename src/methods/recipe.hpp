#pragma once

#include "reverie/dataset.hpp"

namespace reverie {

inline constexpr std::string_view kAutomatic = "auto";

/// A method and its settings.
struct Recipe {
  std::string method;
  Settings settings;
};

/// What `auto` means for a first task, with the options that the user has `given`: a backbone and
/// the head for photos, and the trunk without the parts that add no accuracy where there is none.
/// Any other method is itself.
Recipe choose_recipe(Recipe given, const Dataset& first_task);

}  // namespace reverie
