#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "reverie/options.hpp"

namespace reverie {

enum class Budget : std::uint8_t { quick, standard, paper };

Budget parse_budget(const std::string& name);

/// The one of three values that belongs to `budget`.
template <class Value>
Value by_budget(Budget budget, Value quick, Value standard, Value paper) {
  if (budget == Budget::quick) return quick;
  return budget == Budget::standard ? standard : paper;
}

struct Range {
  double low;
  double high;
};

/// Binds option names to the fields of a struct, which must outlive the table. Flags, experiment
/// files, saved metadata and the reference all read this one declaration.
class OptionTable {
 public:
  OptionTable& add(std::string name, std::int64_t& field, Range range, std::string help);
  OptionTable& add(std::string name, double& field, Range range, std::string help);
  OptionTable& add(std::string name, bool& field, std::string help);
  /// With no choices, any text will do.
  OptionTable& add(std::string name, std::string& field, std::vector<std::string> choices,
                   std::string help);

  /// Marks the option added last as one that cannot change after the first task.
  void fixed() { fields_.back().info.fixed = true; }

  /// Throws UsageError for an unknown name or a value outside its range.
  void apply(const Settings& settings);

  std::vector<OptionInfo> describe() const;
  Settings values() const;

 private:
  struct Field {
    OptionInfo info;
    std::function<std::string()> get;
    std::function<bool(const std::string&)> set;
  };

  template <class Number>
  OptionTable& add_number(OptionInfo info, Number& field, Range range);

  std::vector<Field> fields_;
};

}  // namespace reverie
