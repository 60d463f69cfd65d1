#include "core/csv.hpp"

#include <iomanip>
#include <sstream>

#include "core/text.hpp"

namespace reverie {
namespace {

std::string field(const nlohmann::ordered_json& cell) {
  if (!cell.is_string()) return cell.is_null() ? "" : cell.dump();
  std::string text = printable(cell.get<std::string>());
  if (trim(text).find_first_of("=+-@") == 0 && !parse_number<std::int64_t>(text))
    text.insert(0, "'");
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::ostringstream quoted;
  quoted << std::quoted(text, '"', '"');
  return quoted.str();
}

}  // namespace

std::string csv_line(const std::vector<nlohmann::ordered_json>& cells) {
  std::string line;
  for (const auto& cell : cells) line += field(cell) + (&cell == &cells.back() ? '\n' : ',');
  return line;
}

}  // namespace reverie
