#pragma once

#include <toml++/toml.h>
#include <optional>
#include <string>
#include <vector>

#include "core/option_table.hpp"

namespace reverie {

/// A value in a TOML file. It knows its line and key, and names them in every error.
class TomlEntry {
 public:
  TomlEntry(const toml::node& node, std::string key) : node_(&node), key_(std::move(key)) {}

  const std::string& key() const { return key_; }
  bool is_text() const { return node_->is_string(); }
  bool is_list() const { return node_->is_array(); }

  /// "file:line: key"
  std::string where() const;
  [[noreturn]] void refuse(const std::string& problem) const;

  std::string text() const;
  bool flag() const;
  double number(Range range) const;
  std::int64_t integer(Range range) const;
  /// The position of the text among `choices`.
  std::size_t choice(const std::vector<std::string>& choices) const;
  /// A text, number or flag, as an option takes it.
  std::string setting() const;

  /// A list's items, which must be there. Anything else is a list of itself.
  std::vector<TomlEntry> items() const;

  /// Refuses anything but a table with no other keys than these.
  void allow_keys(const std::vector<std::string>& keys) const;
  std::optional<TomlEntry> find(const std::string& key) const;
  TomlEntry require(const std::string& key) const;

  /// A table's values, with those of nested tables under dotted keys.
  std::vector<TomlEntry> leaves(const std::string& prefix = "") const;

 private:
  const toml::table& table() const;

  const toml::node* node_;
  std::string key_;
};

toml::table parse_toml(const std::string& text, const std::string& file);

}  // namespace reverie
