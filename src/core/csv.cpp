#include "core/csv.hpp"

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "core/text.hpp"

namespace reverie {
namespace {

std::string field(const nlohmann::ordered_json& cell) {
  if (!cell.is_string()) return cell.is_null() ? "" : cell.dump();
  std::string text = printable(cell.get<std::string>());
  if (trim(text).find_first_of("=+-@") == 0 && !parse_number<std::int64_t>(text)) {
    text.insert(0, "'");
  }
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

}  // namespace

std::vector<CsvRow> parse_csv(std::string_view text, char delimiter) {
  std::vector<CsvRow> rows = {{1, {""}}};
  std::size_t line = 1;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const char next = at + 1 < text.size() ? text[at + 1] : '\0';
    std::string& cell = rows.back().cells.back();
    if (letter == '\r' && next == '\n') continue;
    const bool ends_line = letter == '\n' || letter == '\r';
    line += ends_line ? 1 : 0;
    if (quoted && letter == '"' && next == '"') {
      cell += text[at++];
    } else if (letter == '"' && (quoted || trim(cell).empty())) {
      quoted = !quoted;
    } else if (!quoted && ends_line) {
      rows.push_back({line, {""}});
    } else if (!quoted && letter == delimiter) {
      rows.back().cells.emplace_back();
    } else {
      cell += letter;
    }
  }
  rows.back().unclosed_quote = quoted;
  for (CsvRow& row : rows) {
    for (std::string& cell : row.cells) cell = std::string(trim(cell));
  }
  std::erase_if(
      rows, [](const CsvRow& row) { return std::ranges::all_of(row.cells, &std::string::empty); });
  return rows;
}

std::string csv_line(const std::vector<nlohmann::ordered_json>& cells) {
  std::string line;
  for (const auto& cell : cells) line += field(cell) + (&cell == &cells.back() ? '\n' : ',');
  return line;
}

}  // namespace reverie
