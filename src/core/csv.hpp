#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace reverie {

/// One line of CSV from JSON strings, numbers and nulls. Text that a spreadsheet would take for a
/// formula gets a leading apostrophe.
std::string csv_line(const std::vector<nlohmann::ordered_json>& cells);

struct CsvRow {
  std::size_t line = 0;
  std::vector<std::string> cells;
  bool unclosed_quote = false;
};

/// RFC 4180 with any line ending. Cells are trimmed, and rows with nothing in them left out.
std::vector<CsvRow> parse_csv(std::string_view text, char delimiter);

}  // namespace reverie
