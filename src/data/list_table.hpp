#pragma once

#include <optional>

#include "core/csv.hpp"

namespace reverie {

/// The rows of a list of images, once its titles and header have been told from the rest.
struct ListTable {
  std::vector<CsvRow> rows;
  std::vector<CsvRow> above = {};  ///< Titles and headers.
  std::string unit = "line";       ///< What a row's number counts.

  /// All the rows of a CSV file, split at the delimiter that fits it best.
  static ListTable of_csv(std::string_view text);

  /// Records, in an array or a line each, under a row of their keys. Label Studio's are flattened.
  static ListTable of_json(std::string_view text);

  /// Moves the rows before `first` above the others, but for those that look like them.
  void start_at(std::size_t first, std::size_t path_column);

  std::size_t columns() const;

  /// Of the last row above that spans the table, or "".
  std::string header(std::size_t column) const;

  /// The first column with this header, in any letter case and with any separators.
  std::optional<std::size_t> column_headed(std::string_view name) const;

  /// The column that a user names by header or by number from 1. Throws if there is none.
  std::size_t column_named(const std::string& name) const;

  /// Such as "line 3".
  std::string place(const CsvRow& row) const;
};

/// "" if the row is shorter.
const std::string& cell(const CsvRow& row, std::size_t column);

/// Without case or separators: "Image ID" and "image_id" give "imageid".
std::string plain_header(std::string_view header);

/// Such as "file" or "image_id".
bool heads_paths(std::string_view header);

}  // namespace reverie
