#include <algorithm>

#include "core/csv.hpp"
#include "core/fail.hpp"
#include "core/text.hpp"
#include "data/codecs.hpp"
#include "data/readers.hpp"

namespace reverie {
namespace {

std::string cell(const CsvRow& row, std::size_t column) {
  return column < row.cells.size() ? row.cells[column] : "";
}

std::size_t path_column(const CsvRow& row) {
  return std::ranges::find_if(row.cells, has_image_extension) - row.cells.begin();
}

bool lists_an_image(const CsvRow& row) {
  return path_column(row) < row.cells.size();
}

/// Split at whichever of comma, semicolon and tab cuts the most rows into a path and more.
std::vector<CsvRow> parse_rows(std::string_view text) {
  std::vector<CsvRow> best;
  std::ptrdiff_t most = -1;
  for (const char delimiter : {',', ';', '\t'}) {
    std::vector<CsvRow> rows = parse_csv(text, delimiter);
    std::ptrdiff_t score = 0;
    for (const CsvRow& row : rows) {
      if (lists_an_image(row)) score += row.cells.size() > 1 ? 2 : 1;
    }
    if (score > most) std::tie(best, most) = std::pair(std::move(rows), score);
  }
  return best;
}

/// The column under a header such as "label", or else the only one besides the paths. None if
/// there are only paths.
std::optional<std::size_t> label_column(std::span<const CsvRow> above, std::span<const CsvRow> rows,
                                        std::size_t paths) {
  for (const char* name : {"label", "labels", "class", "category"}) {
    for (const CsvRow& header : above) {
      const auto found = std::ranges::find(header.cells, name, ascii_lower);
      if (found != header.cells.end()) return found - header.cells.begin();
    }
  }
  std::optional<std::size_t> only;
  for (const CsvRow& row : rows) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      if (column == paths || column == only || row.cells[column].empty()) continue;
      if (only) {
        fail("line {}: columns {} and {} could both be the class; head one of them 'label'",
             row.line, *only + 1, column + 1);
      }
      only = column;
    }
  }
  return only;
}

fs::path locate(const fs::path& folder, std::string written) {
  std::error_code ignored;
  if (!fs::exists(folder / written, ignored)) {
    // The list may come from Windows, or have its accents decomposed.
    std::ranges::replace(written, '\\', '/');
    if (!fs::exists(folder / written, ignored)) written = composed(written);
  }
  return folder / written;
}

ImageList read_list(const fs::path& path) {
  const std::vector<CsvRow> all = parse_rows(decode_text_file(read_file(path)));
  const auto first = std::ranges::find_if(all, lists_an_image);
  if (first == all.end()) fail("no row has an image's path; expected rows such as cats/1.jpg,cat");
  const std::size_t paths = path_column(*first);
  const std::span rows(first, all.end());
  const std::optional<std::size_t> labels = label_column({all.begin(), first}, rows, paths);

  std::vector<fs::path> files;
  std::vector<std::string> names;
  std::string problem;
  for (const CsvRow& row : rows) {
    if (row.unclosed_quote) fail("line {}: a quotation mark is never closed", row.line);
    if (!has_image_extension(cell(row, paths))) {
      fail("line {}: expected an image's path in column {}, not '{}'", row.line, paths + 1,
           cell(row, paths));
    }
    files.push_back(locate(path.parent_path(), cell(row, paths)));
    names.push_back(labels ? cell(row, *labels) : "");
    if (names.back().empty() && problem.empty()) {
      problem = fmt::format("'{}': line {}: the image has no class", path.string(), row.line);
    }
  }
  ImageList images = ImageList::of(file_source(std::move(files)), names);
  images.label_problem = problem;
  return images;
}

}  // namespace

ImageList read_csv_list(const fs::path& path) {
  require_readable(path);
  ImageList images;
  at_place(fmt::format("'{}'", path.string()), [&] { images = read_list(path); });
  return images;
}

}  // namespace reverie
