#include "data/list_table.hpp"

#include <algorithm>
#include <span>

#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/text.hpp"
#include "data/names.hpp"

namespace reverie {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kDelimiters = ",;\t|";
constexpr std::size_t kMaxKeys = 256;

std::ptrdiff_t filled_cells(const CsvRow& row) {
  return std::ssize(row.cells) - std::ranges::count(row.cells, "");
}

/// Higher for the right delimiter: rows with a path and more, rows as long as the last, and paths
/// free of other delimiters.
std::array<int64_t, 3> fit_of(const std::vector<CsvRow>& rows) {
  std::array<int64_t, 3> fit{};
  for (const CsvRow& row : rows) {
    const auto path = std::ranges::find_if(row.cells, has_image_extension);
    if (path != row.cells.end()) {
      fit[0] += row.cells.size() > 1 ? 2 : 1;
      fit[1] += path->find_first_of(kDelimiters) == std::string::npos ? 1 : 0;
    }
    fit[2] += row.cells.size() > 1 && row.cells.size() == rows.back().cells.size() ? 1 : 0;
  }
  return fit;
}

/// What pandas writes above columns that have no names: 0, 1, 2, after an empty cell for the index.
bool counts_columns(const CsvRow& row) {
  const std::size_t first = row.cells[0].empty() ? 1 : 0;
  for (std::size_t column = first; column < row.cells.size(); ++column) {
    if (row.cells[column] != std::to_string(column - first)) return false;
  }
  return true;
}

bool looks_like_data(const CsvRow& row, std::span<const CsvRow> data, std::size_t paths) {
  const std::string& path = cell(row, paths);
  if (path.empty() || counts_columns(row) || std::ranges::any_of(row.cells, heads_paths))
    return false;
  for (std::size_t column = 0; column < row.cells.size(); ++column) {
    const auto repeats = [&](const CsvRow& other) {
      return cell(other, column) == row.cells[column];
    };
    if (!row.cells[column].empty() && std::ranges::any_of(data, repeats)) return true;
  }
  return path.find_first_of("0123456789") != std::string::npos && filled_cells(row) > 1 &&
         filled_cells(row) == filled_cells(data[0]);
}

std::string text_of(const Json& value) {
  if (value.is_array() && value.size() == 1) return text_of(value[0]);
  if (value.is_null() || value.empty()) return "";
  return value.is_string() ? value.get<std::string>() : value.dump();
}

/// A task of Label Studio's full export, as its short one has it.
Json flattened(const Json& record) {
  if (!record.contains("data") || !record.contains("annotations")) return record;
  Json flat = record.at("data");
  Json& choices = flat["choice"] = Json::array();
  for (const Json& annotation : record.at("annotations")) {
    if (annotation.value("was_cancelled", false)) continue;
    for (const Json& result : annotation.value("result", Json::array())) {
      for (const Json& choice : result.value("/value/choices"_json_pointer, Json::array())) {
        if (!std::ranges::contains(choices, choice)) choices.push_back(choice);
      }
    }
  }
  return flat;
}

}  // namespace

const std::string& cell(const CsvRow& row, std::size_t column) {
  static const std::string none;
  return column < row.cells.size() ? row.cells[column] : none;
}

std::string plain_header(std::string_view header) {
  std::string plain = ascii_lower(std::string(header));
  std::erase_if(plain, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return plain;
}

bool heads_paths(std::string_view header) {
  return is_one_of(
      plain_header(header),
      {"file",   "fileid", "filename",  "filenames", "filepath",  "fname",     "id",
       "idcode", "image",  "imagefile", "imageid",   "imagename", "imagepath", "images",
       "img",    "imgid",  "imgname",   "imgpath",   "name",      "path",      "photo"});
}

ListTable ListTable::of_csv(std::string_view text) {
  ListTable best;
  std::array<int64_t, 3> best_fit = {-1};
  for (const char delimiter : kDelimiters) {
    std::vector<CsvRow> rows = parse_csv(text, delimiter);
    const auto fit = fit_of(rows);
    if (fit > best_fit) std::tie(best.rows, best_fit) = std::pair(std::move(rows), fit);
  }
  return best;
}

ListTable ListTable::of_json(std::string_view text) {
  ListTable table{.rows = {CsvRow()}, .unit = "record"};
  try {
    Json records = Json::array();
    if (trim(text).starts_with('[')) {
      records = parse_json(text);
    } else {
      for (const std::string_view line : split(text, '\n')) {
        if (!trim(line).empty()) records.push_back(parse_json(line));
      }
    }
    for (const Json& record : records) {
      if (!record.is_object())
        fail("expected records such as {{\"image\": \"1.jpg\", \"label\": \"cat\"}}");
      CsvRow row{table.rows.size(), {}};
      std::vector<std::string>& keys = table.rows[0].cells;
      const Json fields = flattened(record);
      for (const auto& [key, value] : fields.items()) {
        const std::size_t column = std::ranges::find(keys, key) - keys.begin();
        if (column == kMaxKeys) fail("its records are over the limit of {} keys", kMaxKeys);
        if (column == keys.size()) keys.push_back(key);
        row.cells.resize(keys.size());
        row.cells[column] = text_of(value);
      }
      table.rows.push_back(std::move(row));
    }
  } catch (const Json::exception& error) {
    fail("it is not a JSON list of records: {}", error.what());
  }
  return table;
}

void ListTable::start_at(std::size_t first, std::size_t path_column) {
  const std::size_t keys = unit == "record" ? 1 : 0;
  while (first > keys && (keys > 0 || looks_like_data(rows[first - 1],
                                                      std::span(rows).subspan(first), path_column)))
    --first;
  const auto end = rows.begin() + static_cast<std::ptrdiff_t>(first);
  above.assign(rows.begin(), end);
  rows.erase(rows.begin(), end);
}

std::size_t ListTable::columns() const {
  std::size_t most = 0;
  for (const CsvRow& row : rows) most = std::max(most, row.cells.size());
  return most;
}

std::string ListTable::header(std::size_t column) const {
  const auto spans = [&](const CsvRow& row) {
    return filled_cells(row) > 1 || std::ranges::any_of(row.cells, heads_paths);
  };
  // A row of units or remarks may lie under the one that names the columns.
  const auto names = [&](const CsvRow& row) {
    return filled_cells(row) > 1 && std::ranges::any_of(row.cells, heads_paths);
  };
  auto found = std::find_if(above.rbegin(), above.rend(), names);
  if (found == above.rend()) found = std::find_if(above.rbegin(), above.rend(), spans);
  return found == above.rend() ? "" : cell(*found, column);
}

std::optional<std::size_t> ListTable::column_headed(std::string_view name) const {
  for (auto row = above.rbegin(); row != above.rend(); ++row) {
    // A title such as "Labels" heads no column.
    if (filled_cells(*row) == 1 && row != above.rbegin()) continue;
    const auto found = std::ranges::find(row->cells, plain_header(name), plain_header);
    if (found != row->cells.end()) return found - row->cells.begin();
  }
  return std::nullopt;
}

std::size_t ListTable::column_named(const std::string& name) const {
  const auto number = parse_number<std::size_t>(name);
  if (number && *number >= 1 && *number <= columns()) return *number - 1;
  if (const auto found = column_headed(name)) return *found;
  fail<UsageError>("it has no column '{}'; give a header, or a number from 1 to {}", name,
                   columns());
}

std::string ListTable::place(const CsvRow& row) const {
  return fmt::format("{} {}", unit, row.line);
}

}  // namespace reverie
