#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "report/json.hpp"

namespace reverie::cli {

enum class Format : std::uint8_t { table, json, csv };

/// To standard output. A failure shows in ferror() alone, so that it cannot interrupt a command.
void print_text(const std::string& text);

/// On one line.
void print_json(const Json& value);

/// Prints a list of objects with the same keys, in any format.
void print_records(Format format, const Json& records);

/// Prints rows as CSV, or as aligned columns for people. Cells are JSON values without parts.
class Table {
 public:
  Table(Format format, std::vector<Json> header);

  void add(std::vector<Json> row);

  /// Prints the rows that are waiting for their column widths.
  void flush();

 private:
  Format format_;
  std::vector<std::vector<Json>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace reverie::cli
