#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

namespace reverie {

/// One line of CSV from JSON strings, numbers and nulls. Text that a spreadsheet would take for a
/// formula gets a leading apostrophe.
std::string csv_line(const std::vector<nlohmann::ordered_json>& cells);

}  // namespace reverie
