#include "core/option_table.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {

Budget parse_budget(const std::string& name) {
  const std::vector<std::string> names = {"quick", "standard", "paper"};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) fail<UsageError>("unknown budget '{}'; {}", name, suggest(name, names));
  return static_cast<Budget>(found - names.begin());
}

template <class Number>
OptionTable& OptionTable::add_number(OptionInfo info, Number& field, Range range) {
  const auto low = static_cast<Number>(range.low);
  const auto high = static_cast<Number>(range.high);
  info.range = fmt::format("{} from {} to {}", info.range, low, high);
  fields_.push_back({std::move(info), [&field] { return fmt::to_string(field); },
                     [&field, low, high](const std::string& text) {
                       const auto value = parse_number<Number>(text);
                       if (!value || !(*value >= low && *value <= high)) return false;
                       field = *value;
                       return true;
                     }});
  return *this;
}

OptionTable& OptionTable::add(std::string name, std::int64_t& field, Range range,
                              std::string help) {
  return add_number({std::move(name), "", "an integer", std::move(help)}, field, range);
}

OptionTable& OptionTable::add(std::string name, double& field, Range range, std::string help) {
  return add_number({std::move(name), "", "a number", std::move(help)}, field, range);
}

OptionTable& OptionTable::add(std::string name, bool& field, std::string help) {
  fields_.push_back({{std::move(name), "", "true or false", std::move(help)},
                     [&field] { return fmt::to_string(field); },
                     [&field](const std::string& text) {
                       if (text != "true" && text != "false") return false;
                       field = text == "true";
                       return true;
                     }});
  return *this;
}

OptionTable& OptionTable::add(std::string name, std::string& field,
                              std::vector<std::string> choices, std::string help) {
  std::string range =
      choices.empty() ? "any text" : fmt::format("one of {}", fmt::join(choices, ", "));
  fields_.push_back({{std::move(name), "", std::move(range), std::move(help)},
                     [&field] { return field; },
                     [&field, choices = std::move(choices)](const std::string& text) {
                       if (!choices.empty() && !std::ranges::contains(choices, text)) return false;
                       field = text;
                       return true;
                     }});
  return *this;
}

void OptionTable::apply(const Settings& settings) {
  std::vector<std::string> names;
  names.reserve(fields_.size());
  for (const Field& field : fields_) names.push_back(field.info.name);
  for (const auto& [name, text] : settings) {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) {
      fail<UsageError>("unknown option '{}'; {}", name, suggest(name, names));
    }
    const Field& field = fields_[found - names.begin()];
    if (!field.set(text)) {
      fail<UsageError>("option '{}' must be {}, not '{}'", name, field.info.range, text);
    }
  }
}

std::vector<OptionInfo> OptionTable::describe() const {
  std::vector<OptionInfo> options;
  for (const Field& field : fields_) {
    options.push_back(field.info);
    options.back().value = field.get();
  }
  return options;
}

Settings OptionTable::values() const {
  Settings settings;
  for (const Field& field : fields_) settings[field.info.name] = field.get();
  return settings;
}

}  // namespace reverie
