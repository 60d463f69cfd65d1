#include "experiment/toml_entry.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "core/text.hpp"

namespace reverie {

std::string TomlEntry::where() const {
  const toml::source_region& source = node_->source();
  return fmt::format("{}:{}: {}", source.path ? *source.path : "", std::max(source.begin.line, 1U),
                     key_);
}

void TomlEntry::refuse(const std::string& problem) const {
  fail<UsageError>("{}: {}", where(), problem);
}

std::string TomlEntry::text() const {
  if (!is_text()) refuse("expected text in quotes");
  return node_->as_string()->get();
}

bool TomlEntry::flag() const {
  if (!node_->is_boolean()) refuse("expected true or false");
  return node_->as_boolean()->get();
}

double TomlEntry::number(Range range) const {
  const std::optional<double> value = node_->value<double>();
  if (!value || !(*value >= range.low && *value <= range.high)) {
    refuse(fmt::format("expected a number from {} to {}", range.low, range.high));
  }
  return *value;
}

std::int64_t TomlEntry::integer(Range range) const {
  if (!node_->is_integer()) refuse("expected an integer");
  return static_cast<std::int64_t>(number(range));
}

std::size_t TomlEntry::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    refuse(fmt::format("'{}' is unknown; {}", text(), suggest(text(), choices)));
  }
  return found - choices.begin();
}

std::string TomlEntry::setting() const {
  if (node_->is_boolean()) return fmt::to_string(flag());
  if (node_->is_integer()) return fmt::to_string(node_->as_integer()->get());
  if (node_->is_floating_point()) return fmt::to_string(node_->as_floating_point()->get());
  if (!is_text()) refuse("expected one text, number or flag; lists of them go under 'grid'");
  return text();
}

std::vector<TomlEntry> TomlEntry::items() const {
  if (!is_list()) return {*this};
  std::vector<TomlEntry> all;
  for (const toml::node& item : *node_->as_array()) all.emplace_back(item, key_);
  if (all.empty()) refuse("the list is empty");
  return all;
}

const toml::table& TomlEntry::table() const {
  if (!node_->is_table()) refuse("expected a table");
  return *node_->as_table();
}

void TomlEntry::allow_keys(const std::vector<std::string>& keys) const {
  for (const auto& [key, value] : table()) {
    if (std::ranges::find(keys, key.str()) == keys.end()) {
      TomlEntry(value, std::string(key.str())).refuse("unknown key; " + suggest(key.str(), keys));
    }
  }
}

std::optional<TomlEntry> TomlEntry::find(const std::string& key) const {
  const toml::node* value = table().get(key);
  if (value == nullptr) return std::nullopt;
  return TomlEntry(*value, key);
}

TomlEntry TomlEntry::require(const std::string& key) const {
  const std::optional<TomlEntry> value = find(key);
  if (!value) refuse(fmt::format("the key '{}' is missing", key));
  return *value;
}

std::vector<TomlEntry> TomlEntry::leaves(const std::string& prefix) const {
  std::vector<TomlEntry> all;
  for (const auto& [key, value] : table()) {
    const TomlEntry entry(value, prefix + std::string(key.str()));
    const auto found = value.is_table() ? entry.leaves(entry.key() + ".") : std::vector{entry};
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

toml::table parse_toml(const std::string& text, const std::string& file) {
  try {
    return toml::parse(text, file);
  } catch (const toml::parse_error& error) {
    fail<UsageError>("{}:{}: {}", file, error.source().begin.line, error.description());
  }
}

}  // namespace reverie
