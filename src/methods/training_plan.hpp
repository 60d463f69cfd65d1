#pragma once

#include "core/option_table.hpp"

namespace reverie {

inline constexpr const char* kRecipeOption = "recipe";

/// What a paper's method takes its defaults from. The budget says only how long it trains.
struct TrainingPlan {
  Budget budget;
  std::string recipe;

  /// "published" under the paper's budget, and else "tuned".
  static std::string usual_recipe(Budget budget) {
    return budget == Budget::paper ? "published" : "tuned";
  }

  bool is_published() const { return recipe == "published"; }

  void declare(OptionTable& table) {
    table.add(kRecipeOption, recipe, {"tuned", "published"},
              "Whose defaults the other options take.");
  }
};

}  // namespace reverie
